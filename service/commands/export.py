"""`driftline export`: one ensemble's settings and rows, as a file."""

import argparse
import os
from pathlib import Path

from driftline.service.commands import flags


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ensemble", help="its name")
    parser.add_argument("file", nargs="?", type=Path, help="a new file (default: ENSEMBLE.jsonl.gz)")
    flags.add_database(parser)


def run(args: argparse.Namespace) -> None:
    from driftline.service.engine.transfer import export_ensemble
    from driftline.service.store.database import Database

    path = args.file or Path(f"{args.ensemble}.jsonl.gz")
    with (
        Database(args.database, guest=True, create=False) as database,
        open(path, "xb", opener=lambda name, mode: os.open(name, mode, 0o600)) as file,
    ):
        try:
            rows = export_ensemble(database, args.ensemble, file)
        except BaseException:
            path.unlink()
            raise
    print(f"Exported {args.ensemble} with {rows:,} rows to {path}.")
