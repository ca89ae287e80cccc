"""`driftline import`: an exported ensemble, into a database."""

import argparse
from pathlib import Path

from driftline.service.commands import flags


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="what `driftline export` wrote")
    parser.add_argument("--name", help="a name other than the one that it had")
    flags.add_database(parser)


def run(args: argparse.Namespace) -> None:
    from driftline.service.engine.transfer import import_ensemble
    from driftline.service.store.database import Database

    with args.file.open("rb") as file, Database(args.database, guest=True) as database:
        name, rows = import_ensemble(database, file, args.name)
    print(f"Imported {name} with {rows:,} rows. It learns them when it is first used.")
