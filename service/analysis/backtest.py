"""Test, then train: each row of a file is predicted before it is learned."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from driftline.models.arrays import Array
from driftline.models.errors import InvalidInput
from driftline.models.live import LiveEnsemble, check_settings
from driftline.models.predictions import Query
from driftline.models.roster import Seat
from driftline.models.rows import Rows
from driftline.models.settings import Settings
from driftline.models.spans import seconds
from driftline.service.analysis import baselines
from driftline.service.analysis.study import Study, stretches
from driftline.service.progress import Progress

LAST_VALUE, TRAINED_ONCE = "last value", "trained once"
_MOST_ORIGINS = 400
_FEWEST_ROWS = 10


@dataclass(frozen=True)
class Backtest:
    """Errors by model, each of shape (scored rows,) with NaN where the model had no answer.

    `scored` numbers those rows, and `predicted` holds the first recipe's answers to them.
    """

    scored: Array
    truth: Array
    predicted: Array
    recipes: dict[str, Array]
    baselines: dict[str, Array]
    members: dict[str, Array]


def backtest(
    study: Study, recipes: dict[str, Settings], horizon: int | None, warm_up: float, progress: Progress
) -> Backtest:
    """Score the rows after the first `warm_up` share, on which the model that is trained once is fitted.

    With a `horizon`, that many steps are predicted before any of them is learned, from up to 400 origins.
    """
    rows, classes = study.rows, study.settings.task == "classification"
    if study.settings.task == "forecast" and study.settings.label_delay:
        raise InvalidInput(
            "To a forecast, late labels mean a longer horizon: use `horizon=`, not `label_delay=`."
        )
    truth = baselines.codes(rows.y) if classes else np.asarray(rows.y)
    known = _known(rows, horizon, study.settings.label_delay)
    origins = np.flatnonzero(np.diff(_known(rows, horizon, None), prepend=-1))
    origins = origins[origins >= max(warm_up * rows.size, 1)]
    if rows.size < _FEWEST_ROWS or not len(origins) or not known[origins[0]]:
        raise InvalidInput(
            f"The file's {rows.size:,} labelled rows are too few: a backtest needs {_FEWEST_ROWS}, some with "
            "labels that come within the `warm_up=` share, and more than a horizon after it."
        )
    start = int(origins[0])
    blocks = (
        [slice(*ends) for ends in zip(origins, [*origins[1:], rows.size], strict=True)] if horizon else []
    )
    # At random, since even strides could fall on one weekday each time.
    blocks = [blocks[at] for at in sorted(np.random.default_rng(0).permutation(len(blocks))[:_MOST_ORIGINS])]
    runs = {name: _Run(settings, rows, truth, name, progress) for name, settings in recipes.items()}
    for run in runs.values():
        run.in_blocks(blocks) if horizon else run.row_by_row()
    first = next(iter(runs.values()))
    others = {
        LAST_VALUE: baselines.last_value(rows, truth, known),
        TRAINED_ONCE: baselines.trained_once(rows, truth, known, start, classes=classes),
    }
    # All are scored on the same rows: those that each of them could answer.
    answers = [run.answers for run in runs.values()] + list(others.values())
    scored = np.flatnonzero(~np.isnan(answers).any(axis=0))
    if not len(scored):
        raise InvalidInput("No row could be scored: each series needs a label before its next row.")
    return Backtest(
        scored,
        truth[scored],
        first.answers[scored],
        {name: first.error(run.answers, truth)[scored] for name, run in runs.items()},
        {name: first.error(said, truth)[scored] for name, said in others.items()},
        {name: e[scored] for name, e in first.members.items() if not np.isnan(e[scored]).all()},
    )


def _known(rows: Rows, horizon: int | None, delay: int | str | None) -> Array:
    """How many labels have come when each row is predicted."""
    known = np.arange(rows.size)
    times = known if rows.ts is None else np.asarray(rows.ts)
    if horizon:
        steps = np.unique(times, return_inverse=True)[1] // horizon
        known = np.searchsorted(steps, steps)
    if isinstance(delay, str):
        if rows.ts is None:
            raise InvalidInput("A `label_delay=` in time needs a time column. Give a number of rows instead.")
        return np.minimum(known, np.searchsorted(times, times[known] - seconds(delay), "right"))
    return np.maximum(known - (delay or 0), 0)


class _Run:
    """One recipe's way through the rows. Its classes are numbered by first row, as the truth's are."""

    def __init__(self, settings: Settings, rows: Rows, truth: Array, name: str, progress: Progress) -> None:
        self._ensemble = LiveEnsemble(check_settings(settings))
        self._rows, self._truth, self._name, self._progress = rows, truth, name, progress
        self.answers = np.full(rows.size, np.nan)
        self.members: dict[str, Array] = {}

    def error(self, answers: Array, truth: Array) -> Array:
        errors = np.abs(answers - truth)
        return np.sign(errors) if self._ensemble.settings.task == "classification" else errors

    def row_by_row(self) -> None:
        """Members do not report each answer here, so theirs is the recent error that the ensemble keeps."""
        for stretch, answers in self._learn(self._rows.size, min(max(self._rows.size // 200, 1), 512)):
            self.answers[stretch] = answers
            standing = self._ensemble.learner.standing()
            for seat in self._ensemble.membership.roster.active():
                if (error := standing[seat.id][1]) is not None:
                    self._member(seat)[stretch] = error

    def in_blocks(self, blocks: list[slice]) -> None:
        ensemble, series = self._ensemble, self._rows.series
        for block in blocks:
            for _ in self._learn(block.start, 2048):
                pass
            asked = np.arange(block.start, block.stop)
            if series and ensemble.settings.task == "forecast":
                asked = asked[[series[at] is None or ensemble.learner.has_series(series[at]) for at in asked]]
            said = ensemble.predict(Query(replace(self._rows.take(asked), y=None), explain=True))
            self.answers[asked] = said.point
            seats = {seat.id: seat for seat in ensemble.membership.roster.active()}
            for vote in said.votes or []:
                self._member(seats[vote.id])[asked] = self.error(vote.point, self._truth[asked])

    def _learn(self, stop: int, size: int) -> Iterator[tuple[slice, Array]]:
        for stretch in stretches(self._ensemble.rows, stop, size):
            yield stretch, self._ensemble.learn(self._rows.take(stretch)).predictions.point
            self._progress(f"Testing {self._name}", stretch.stop, self._rows.size)

    def _member(self, seat: Seat) -> Array:
        """A policy's members come and go, so they are scored by place: its newest, its second newest."""
        params = ", ".join(f"{key}={value}" for key, value in seat.spec.params.items())
        place = seat.id if seat.owner is None else f"{seat.origin} {seat.role.rpartition('/')[2]}"
        name = f"{place}: {seat.spec.kind}" + (f" ({params})" if params else "")
        if name not in self.members:
            self.members[name] = np.full(self._rows.size, np.nan, np.float32)
        return self.members[name]


def by_period(errors: Array, periods: int) -> list[float | None]:
    """The mean error in each of some equal runs of rows; None where there was no answer."""
    parts = (part[part == part] for part in np.array_split(errors, periods))
    return [float(part.mean(dtype=float)) if len(part) else None for part in parts]
