"""`driftline feed`."""

import argparse

from driftline.service.client.admin import RETRIES
from driftline.service.client.client import BATCH_ROWS
from driftline.service.commands import flags, terminal


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [--ensemble NAME] [--target COLUMN] [options]"
    parser.epilog = "If it is interrupted, run it again: rows that were learned are not learned twice."
    flags.add_ensemble(parser)
    parser.add_argument(
        "--task", choices=flags.TASKS, help="of a new ensemble (default: as the file implies)"
    )
    parser.add_argument(
        "--batch-rows", type=flags.count, default=BATCH_ROWS, metavar="N", help="default: %(default)s"
    )
    parser.add_argument(
        "--retries",
        type=flags.whole,
        default=RETRIES,
        metavar="N",
        help="of each batch (default: %(default)s)",
    )
    flags.add_service(parser)
    flags.add_file(parser)


def run(args: argparse.Namespace) -> None:
    options = flags.file_options(args).model_dump(exclude_none=True)
    with (
        flags.opened(args.file) as file,
        flags.client(args, args.retries) as client,
        terminal.progress_bars() as progress,
    ):
        receipt = client.observe(
            args.ensemble, file, task=args.task, batch_rows=args.batch_rows, progress=progress, **options
        )
    if args.json:
        terminal.print_json({key: value for key, value in vars(receipt).items() if key != "predictions"})
        return
    terminal.note(*receipt.warnings)
    others = {
        "learned before": receipt.duplicates,
        "corrected": receipt.corrected,
        "replaced an earlier value": receipt.replaced,
        "without a label": receipt.unlabelled,
        "with an unknown id": len(receipt.unmatched),
    }
    rest = "".join(f", {count:,} {fate}" for fate, count in others.items() if count)
    ensemble = f"{'The new' if receipt.created else 'The'} {receipt.task} ensemble {receipt.ensemble}"
    print(f"{receipt.accepted:,} rows learned{rest}. {ensemble} has {receipt.rows:,} rows.")
