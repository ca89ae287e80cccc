"""Markdown for the benchmarks' output."""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import geometric_mean


def figure(value: float, digits: int = 3) -> str:
    """So many significant digits, with no exponent."""
    if not math.isfinite(value):
        return "n/a"
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0}f}"


def say(text: str) -> None:
    print(f"\n{text}", flush=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Each row is printed as soon as it is measured."""
    print(f"\n| {' | '.join(header)} |\n{'| --- ' * len(header)}|", flush=True)
    for row in rows:
        cells = (figure(cell) if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)


def contest(scores: Mapping[str, Mapping[str, float]], *, higher_wins: bool = False) -> None:
    """Each stream's scores by model, the best in bold, and driftline's over the best peer's."""
    if not scores:
        say("There is no stream of this kind.")
        return
    best, rows, ratios = max if higher_wins else min, [], {}
    models = list(dict.fromkeys(model for by_model in scores.values() for model in by_model))
    for name, by_model in scores.items():
        ours, theirs = by_model["driftline"], best(by_model[m] for m in by_model if m != "driftline")
        ratios[name] = 1.0 if ours == theirs else ours / theirs if theirs else math.inf
        cells = [by_model.get(model, math.nan) for model in models]
        marked = [f"**{figure(c, 4)}**" if c == best(ours, theirs) else figure(c, 4) for c in cells]
        rows.append([name, *marked, f"{ratios[name]:.3f}"])
    table(["stream", *models, "driftline over the best peer"], rows)
    lost = [name for name, ratio in ratios.items() if (ratio < 1 if higher_wins else ratio > 1)]
    mean = geometric_mean(ratios.values()) if all(ratios.values()) else 0.0
    verdict = f"loses on {len(lost)} of {len(ratios)}: {', '.join(lost)}" if lost else "loses on none"
    say(f"The geometric mean of the ratios is {mean:.3f}. driftline {verdict}.")
