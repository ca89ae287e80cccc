"""The service: routes, engine and store, with the command line, client and dashboard."""
