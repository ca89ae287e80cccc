"""The `driftline` command. Only the module of the command that was asked for is imported."""

import argparse
import io
import json
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from driftline.service.commands.terminal import for_terminal

# Command: (module in `commands`, summary). A module imports what is slow to load inside `run`.
COMMANDS = {
    "serve": ("serve", "Start the service"),
    "demo": ("demo", "Watch an ensemble follow a stream that drifts"),
    "forecast": ("forecast", "Forecast the series in a file, with no server"),
    "backtest": ("backtest", "Measure the error on a file's history, with no server"),
    "feed": ("feed", "Teach an ensemble from a file of any size"),
    "predict": ("predict", "Ask an ensemble about a file's rows, or for a forecast"),
    "ensembles": ("ensembles", "List, show, create and delete ensembles"),
    "members": ("members", "List, add, retrain and remove an ensemble's members"),
    "export": ("export", "Write an ensemble to a file"),
    "import": ("import_", "Load an ensemble from an exported file"),
    "backup": ("backup", "Copy the database while it is in use"),
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command. The exit status is 0 on success, 1 on an error and 2 on wrong usage."""
    words = list(sys.argv[1:] if argv is None else argv)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the matrices are small, and threads would only spin
    args = build_parser(words[:1]).parse_args(words)
    if isinstance(sys.stdout, io.TextIOWrapper):  # results are UTF-8 whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        status = args.run(args) or 0
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader left, as `head` does. Python flushes once more at exit, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        if (message := _explain(error)) is None:
            raise
        message = for_terminal(message)
        as_json = getattr(args, "json", False)
        print(json.dumps({"error": message}) if as_json else f"driftline: {message}", file=sys.stderr)
        return 1
    return status


def build_parser(chosen: Sequence[str] = tuple(COMMANDS)) -> argparse.ArgumentParser:
    """A parser that lists every command and knows the options of the chosen ones."""
    parser = argparse.ArgumentParser(
        prog="driftline", description="A live ensemble over data that keeps changing."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (module_name, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary}.", allow_abbrev=False)
        if name in chosen:
            module = import_module(f"driftline.service.commands.{module_name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    return parser


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"driftline {version('driftline')}")
        parser.exit()


def _explain(error: Exception) -> str | None:
    """The sentence for an error that is the user's to fix; None for a fault of driftline's."""
    from pydantic import ValidationError

    from driftline.models.errors import DriftlineError
    from driftline.models.refusal import refusal

    if isinstance(error, ValidationError):
        return str(refusal("the options", error))
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error) if isinstance(error, DriftlineError | OSError) else None


if __name__ == "__main__":
    sys.exit(main())
