"""One module for each `driftline` command, with `configure(parser)` and `run(args)`."""
