"""`driftline serve`."""

import argparse
import os

from driftline.service.config import KEYS, Config, flag, settings, variable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [--host HOST] [--port PORT] [--database URL] [options]"
    parser.epilog = (
        "Each option is also a variable: --max-rows is DRIFTLINE_MAX_ROWS. "
        f"The keys are variables only: {', '.join(map(variable, KEYS))}."
    )
    limits = parser.add_argument_group("limits")
    for name, field in settings().items():
        if name in KEYS:
            continue
        group = limits if name.startswith("max_") else parser
        summary = f"{field.description}" + ("" if field.default is None else f" Default: {field.default}.")
        if field.annotation is bool:
            group.add_argument(flag(name), action=argparse.BooleanOptionalAction, help=summary)
        else:
            is_number = field.annotation in (int, float)
            group.add_argument(flag(name), metavar="N" if is_number else None, help=summary)


def run(args: argparse.Namespace) -> None:
    # Flags become variables, which is how they reach worker processes.
    given = {name: getattr(args, name, None) for name in settings()}
    os.environ.update({variable(name): str(value) for name, value in given.items() if value is not None})
    config = Config.read(os.environ)

    from driftline.service.server import serve

    serve(config)
