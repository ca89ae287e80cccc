"""`driftline predict`."""

import argparse
import warnings
from typing import TYPE_CHECKING, Any

from driftline.models.errors import InvalidInput
from driftline.service.commands import flags, terminal

if TYPE_CHECKING:
    import pandas as pd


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
    flags.add_output(parser)
    flags.add_service(parser)
    flags.add_file(parser, required=False)


def run(args: argparse.Namespace) -> None:
    if (args.file is None) == (args.horizon is None):
        raise InvalidInput("Give either a file of rows to predict, or --horizon for a forecast.")
    if args.start and not args.horizon:
        raise InvalidInput("--start goes with --horizon: a file's rows have their own times.")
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
    columns = {
        name: cells.to_numpy(object, na_value=None).tolist() for name, cells in frame.items() if name != "ts"
    }
    if "ts" in frame:
        columns["ts"] = _spelled(frame["ts"])
    document = {"ensemble": args.ensemble, "warnings": notes} if args.json else None
    terminal.print_predictions({name: columns[name] for name in frame}, args.output, document)
    if not args.json:
        terminal.note(*notes)


def _spelled(times: "pd.Series") -> list[Any]:
    """As the service spells them. Each distinct time is written once."""
    places, distinct = times.factorize()
    if times.dtype.kind == "M":
        spelled = [time.isoformat().replace("+00:00", "Z") for time in distinct]
    else:
        spelled = [int(step) if step % 1 == 0 else step for step in distinct]
    return [spelled[at] for at in places.tolist()]
