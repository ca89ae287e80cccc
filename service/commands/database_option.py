"""The `--database` option of the commands that work on a database and not through the service."""

import argparse
import os


def add_database_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--database",
        metavar="URL",
        default=os.environ.get("DRIFTLINE_DATABASE", "sqlite:///driftline.db"),
        help="as for `serve`, which may be running (default: DRIFTLINE_DATABASE, or sqlite:///driftline.db)",
    )
