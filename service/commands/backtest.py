"""`driftline backtest`."""

import argparse
from pathlib import Path
from typing import Any

from driftline.models.settings import Settings
from driftline.service.commands import flags, terminal

PERIODS = 4


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [--target COLUMN] [--plot out.png] [options]"
    parser.add_argument("--task", choices=flags.TASKS, help="default: as the file implies")
    parser.add_argument(
        "--horizon",
        type=flags.count,
        metavar="STEPS",
        help="predict this many steps before learning any of them",
    )
    parser.add_argument(
        "--label-delay",
        type=flags.length,
        metavar="LENGTH",
        help="labels come this late: rows, or a duration such as 7d",
    )
    parser.add_argument(
        "--recipe",
        action="append",
        metavar="RECIPE",
        help="a preset's name or a JSON file of settings; give it several times to compare them",
    )
    parser.add_argument(
        "--warm-up",
        type=share,
        default=0.2,
        metavar="SHARE",
        help="the first rows: not scored, and all that the model trained once sees (default: 0.2)",
    )
    flags.add_plot(parser)
    flags.add_json(parser)
    flags.add_file(parser)
    flags.add_settings(parser)


def share(text: str) -> float:
    if not 0 < float(text) < 1:
        raise argparse.ArgumentTypeError("must lie between 0 and 1")
    return float(text)


def run(args: argparse.Namespace) -> None:
    from driftline.service.analysis.study import load

    with flags.opened(args.file) as file:
        study = load(file, flags.file_options(args), flags.settings(args))
    recipes = {name: _recipe(name, study.settings) for name in args.recipe or []} or {
        "ensemble": study.settings
    }
    if not args.json:
        terminal.note(study.summary(), *study.notes)
    with terminal.progress_bars() as progress:
        progress("Loading", 0, None)
        from driftline.service.analysis.backtest import LAST_VALUE, backtest, by_period
        from driftline.service.analysis.steps import one_row_a_step

        study = one_row_a_step(study)
        result = backtest(study, recipes, args.horizon, args.warm_up, progress)

    scores: list[dict[str, Any]] = [
        {
            "name": name,
            "role": role,
            "error": by_period(errors, 1)[0],
            "by_period": by_period(errors, PERIODS),
        }
        for role, models in (
            ("recipe", result.recipes),
            ("baseline", result.baselines),
            ("member", result.members),
        )
        for name, errors in models.items()
    ]
    metric = "error_rate" if study.settings.task == "classification" else "mean_absolute_error"
    how = f"up to {args.horizon:,} steps ahead" if args.horizon else "before it is learned"
    if delay := study.settings.label_delay:
        how += f", labels {delay}{' rows' * isinstance(delay, int)} late"
    if args.plot:
        from driftline.service.analysis.backtest_plot import plot_backtest

        plot_backtest(study, result, f"{study.target}: each row predicted {how}", args.plot)
    if args.json:
        about = {
            "task": study.settings.task,
            "metric": metric,
            "rows": study.rows.size,
            "columns": study.columns,
        }
        terminal.print_json(about | {"scored": len(result.scored), "models": scores, "warnings": study.notes})
        return
    print(f"{metric.replace('_', ' ').capitalize()} on {len(result.scored):,} rows, each predicted {how}:\n")
    last = next(score["error"] for score in scores if score["name"] == LAST_VALUE)
    scores.sort(key=lambda score: score["error"] if score["role"] == "member" else -1)
    terminal.print_table(
        ["overall", "/ last value", *(f"quarter {at + 1}" for at in range(PERIODS)), "model"],
        [
            [
                s["error"],
                s["error"] / last if last else None,
                *s["by_period"],
                "  " * (s["role"] == "member") + s["name"],
            ]
            for s in scores
        ],
    )
    if result.members and not args.horizon:
        print("\nA member's figures are means of its recent error, which lags behind a change.")


def _recipe(name: str, shared: Settings) -> Settings:
    own = flags.settings_in(Path(name)) if name.lower().endswith(".json") else {"preset": name}
    # The task and the labels' delay are the test's own, or the recipes could not be compared.
    fixed = {"task": shared.task, "label_delay": shared.label_delay}
    return Settings.model_validate(shared.model_dump(exclude_unset=True) | own | fixed)
