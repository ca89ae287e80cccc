"""`driftline forecast`."""

import argparse
from pathlib import Path
from typing import Any

from driftline.models.errors import InvalidInput
from driftline.models.settings import Limits
from driftline.service.commands import flags, terminal


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [--horizon STEPS] [--plot out.png] [options]"
    parser.add_argument("--horizon", type=flags.count, metavar="STEPS", help="default: the shortest season")
    parser.add_argument("--level", type=flags.levels, default=(80.0, 95.0), help="intervals (default: 80,95)")
    parser.add_argument(
        "--known",
        type=flags.items,
        default=[],
        metavar="COLUMNS",
        help="columns known ahead, such as a price; the file then ends with future rows that have no target",
    )
    flags.add_plot(parser)
    flags.add_output(parser)
    flags.add_json(parser)
    flags.add_file(parser)
    flags.add_settings(parser)


def run(args: argparse.Namespace) -> None:
    from driftline.models.columns import plain
    from driftline.models.times import spell_times
    from driftline.service.analysis.study import load

    if (args.horizon or 0) > (limit := Limits().horizon):
        raise InvalidInput(f"The horizon is above the limit of {limit:,} steps.")
    with flags.opened(args.file) as file:
        study = load(file, flags.file_options(args), flags.settings(args) | {"task": "forecast"}, args.known)
    if not args.json:
        terminal.note(study.summary(), *study.notes)
    with terminal.progress_bars() as progress:
        progress("Loading", 0, None)
        from driftline.service.analysis.forecast import forecast

        ensemble, said = forecast(study, args.horizon, args.level, progress)

    assert said.ts is not None
    columns: dict[str, list[Any]] = {"series": said.series} if said.series and any(said.series) else {}
    if said.step is not None:
        columns["step"] = said.step.astype(int).tolist()
    columns |= {"ts": spell_times(said.ts, study.rows.dated, study.settings.timezone), "y": said.values()}
    for level, bounds in said.intervals.items():
        columns |= {
            f"lower_{plain(level)}": bounds[:, 0].tolist(),
            f"upper_{plain(level)}": bounds[:, 1].tolist(),
        }
    if args.plot:
        from driftline.service.analysis.forecast_plot import plot_forecast

        plot_forecast(study, said, "the input" if args.file == "-" else Path(args.file).name, args.plot)
    about = {"rows": study.rows.size, "columns": study.columns, "inferred": ensemble.learner.inferred()}
    terminal.print_predictions(columns, args.output, about | {"warnings": study.notes} if args.json else None)
