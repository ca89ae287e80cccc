"""`driftline predict`."""

import argparse
import warnings

from driftline.models.errors import InvalidInput
from driftline.service.commands import flags, terminal


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s (FILE | --horizon STEPS) [--ensemble NAME] [options]"
    flags.add_ensemble(parser)
    parser.add_argument(
        "--horizon",
        type=flags.count,
        metavar="STEPS",
        help="forecast this far; --series then names the series",
    )
    parser.add_argument(
        "--start", metavar="TIME", help="of the horizon (default: after each series' last row)"
    )
    parser.add_argument("--level", type=flags.levels, default=(), help="intervals, such as 80,95")
    parser.add_argument("-o", "--output", type=flags.output, metavar="FILE", help="write them as CSV")
    flags.add_service(parser)
    flags.add_file(parser, required=False)


def run(args: argparse.Namespace) -> None:
    if (args.file is None) == (args.horizon is None):
        raise InvalidInput("Give either a file of rows to predict, or --horizon for a forecast.")
    options = flags.file_options(args)
    with flags.client(args) as client, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        if args.horizon:
            series = options.listed("series") or None
            frame = client.forecast(
                args.ensemble, args.horizon, series=series, start=args.start, level=args.level
            )
        else:
            with flags.opened(args.file) as file, terminal.progress_bars() as progress:
                given = options.model_dump(exclude_none=True)
                frame = client.predict(args.ensemble, file, level=args.level, progress=progress, **given)
    notes = [str(warning.message) for warning in caught if warning.category is UserWarning]
    if "ts" in frame and frame["ts"].dtype.kind == "M":
        frame["ts"] = frame["ts"].map(lambda time: time.isoformat())
    columns = frame.astype(object).where(frame.notna(), None).to_dict("list")
    if args.output or not args.json:
        terminal.write_rows(columns, args.output)
    if args.json:
        terminal.print_json(
            {"ensemble": args.ensemble, "predictions": terminal.records(columns), "warnings": notes}
        )
    else:
        terminal.note(*notes)
