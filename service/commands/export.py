"""`driftline export`: one ensemble's settings and rows, as a file."""

import argparse
import os
from pathlib import Path

from driftline.service.commands.database_option import add_database_option


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ensemble", help="its name")
    parser.add_argument("file", nargs="?", type=Path, help="a new file (default: ENSEMBLE.jsonl.gz)")
    add_database_option(parser)


def run(args: argparse.Namespace) -> None:
    from driftline.service.engine.transfer import export_ensemble
    from driftline.service.store.database import Database

    path = args.file or Path(f"{args.ensemble}.jsonl.gz")
    with (
        Database(args.database, guest=True, create=False) as database,
        open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file,
    ):
        try:
            rows = export_ensemble(database, args.ensemble, file)
        except BaseException:
            path.unlink()
            raise
    print(f"Exported {args.ensemble} with {rows:,} rows to {path}.")
