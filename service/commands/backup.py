"""`driftline backup`: a copy of the whole database, which can be served as it is."""

import argparse

from driftline.service.commands import flags


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("destination", help="a new SQLite file, or the URL of an empty PostgreSQL database")
    flags.add_database(parser)


def run(args: argparse.Namespace) -> None:
    from driftline.service.store.backup import back_up
    from driftline.service.store.database import Database

    with Database(args.database, guest=True, create=False) as database:
        count = back_up(database, args.destination)
    print(f"Copied {count:,} ensemble{'' if count == 1 else 's'}.")
