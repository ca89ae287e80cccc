"""The way of a run of rows: features, members without lags, lags, the other members, the aggregator."""

from dataclasses import dataclass, replace

import numpy as np

from driftline.models.aggregators.base import Votes
from driftline.models.arrays import NOTHING, Array
from driftline.models.blocks import BLOCK, block_room, into_block
from driftline.models.kinds import Setup
from driftline.models.members.base import Member, Table
from driftline.models.settings import Settings
from driftline.models.table import lags, served
from driftline.models.table.decision import decide
from driftline.models.table.encoder import Batch, Encoder
from driftline.models.table.features import Features
from driftline.models.table.history import History
from driftline.models.table.jury import Jury
from driftline.models.table.layout import LAST
from driftline.models.table.ledger import Entry
from driftline.models.table.panel import Panel, vet
from driftline.models.table.rare import RareRows
from driftline.models.table.served import Said
from driftline.models.table.stale import StaleRows
from driftline.models.table.target import Target
from driftline.models.table.uncertainty import Uncertainty

SURVEY_ROWS = 4096
NEW_SERIES_ROWS = 512  # after new series have come, which may be of another size, the survey is this soon


@dataclass(slots=True)
class Asked:
    """The votes on a run of rows, with the last labels and what `lags.trace` was given and gave."""

    votes: Votes
    baseline: Array
    base: Array
    gaps: Array
    stale_x: Array
    stale_context: Array


class Pipeline:
    """Answers rows and learns them. It is told where runs end, and knows nothing of requests."""

    def __init__(self, settings: Settings, encoder: Encoder) -> None:
        assert settings.aggregator is not None
        self.settings, self._encoder = settings, encoder
        self.classes = settings.task == "classification"
        self.features = Features(encoder, self.classes)
        self.layout = self.features.layout
        self.target = Target(self.classes, settings.transform == "auto")
        self.history = History(settings.history)
        self.rare = RareRows()
        self.panel = Panel(self.classes)
        self.jury = Jury(settings.aggregator, Setup(settings.task, settings.seed), self.layout, self.target)
        self.uncertainty = Uncertainty()
        self.must_restart = False
        self._stale = StaleRows(self.target, self.classes)
        self._weight_unit = 1.0
        self._label_changes = 0

    @property
    def timed(self) -> bool:
        return self.layout.timed

    def names(self) -> served.Names:
        return served.Names(
            self.panel.roles, self._encoder.labels if self.classes else None, self.target.unit.key
        )

    def room(self) -> int:
        """The number of rows until the block ends or, in the first block, the history doubles."""
        rows = self.history.rows
        return block_room(rows) if rows >= BLOCK else (1 << rows.bit_length()) - rows

    def answer(self, batch: Batch) -> Said:
        """What the ensemble says about these rows now."""
        asked = self._ask(batch, NOTHING)
        return self._said(asked, self.jury.combine(asked.votes) if self.panel.seats else None)

    def learn(self, batch: Batch) -> tuple[Said, Array | None, Array]:
        """What was said about each row before it was learned, whether it is an anomaly, and its surprise."""
        target, panel, history = self.target, self.panel, self.history
        was_timed = self.timed
        self.features.grow(batch)
        if self.timed and not was_timed and history.rows:
            # No earlier row has recent inputs, and members that read them now learn something else.
            history.facts["near_weight"][:] = history.facts["change"][:] = 0
            self.must_restart = True
        y = target.learn(batch.y)
        asked = self._ask(batch, y)
        votes, gaps = asked.votes, asked.gaps
        self._keep(batch, y, asked)
        then, was_served = None, np.zeros(len(batch), bool)
        if batch.served.any():
            then = Said(votes, asked.base, asked.baseline.copy(), asked.baseline, gaps[0])
            was_served = served.unpack(batch.served, then, self.names())
            was_far = was_served & ~votes.near
            asked.stale_context[was_far] = votes.context[was_far]
        said = self._said(asked, self.jury.learn(votes) if panel.seats else None)
        target.lift_floor()
        if then:
            said.result[was_served], said.point[was_served] = then.result[was_served], then.point[was_served]
        wrong = panel.score(
            target.outward(votes.answers), batch.y, votes.near, was_served | (not self.layout.in_order)
        )
        if self.classes:
            # An aggregator can hide a reversed concept within a few rows, so the members count too.
            anomaly, surprise = None, (np.abs(np.sign(said.point - y)) + wrong) / 2
        else:
            where, truth = (votes.near, said.gap, batch.series), target.inward(batch.y)
            anomaly, surprise = self.uncertainty.observe(votes.answers, said.result, truth, where, lead=True)
        first, late = history.rows - len(batch), None
        if self.timed:
            late = replace(votes, x=asked.stale_x, near=votes.near & False, context=asked.stale_context)
            self._stale.note(first, gaps[1], was_served & ~votes.near)
        self.jury.ledger.open.append(Entry(first, panel.roles, votes, late))
        slot = first % history.capacity
        history.facts["said"][slot : slot + len(batch)] = said.point
        if not into_block(history.rows):
            self._close_block()
        if self._survey_due():
            self._survey()
        return said, anomaly, surprise

    def replay(self, *, afresh: bool) -> None:
        """The members or the aggregator have changed: weigh them, and size intervals, from the ledger."""
        passes = self.jury.replay(self.panel.roles, afresh=afresh, timed=self.timed)
        if self.classes or not passes or np.isnan(passes[0][2]).all():
            return
        self.uncertainty = Uncertainty()
        for turn, (numbers, votes, result) in enumerate(passes):
            gaps = numbers % BLOCK + 1.0  # about how stale the late votes were
            where = votes.near, gaps, self.history.facts["series"][self.history.slots(numbers)]
            self.uncertainty.observe(votes.answers, result, votes.y, where, lead=not turn)

    def offset(self, x: Array) -> Array:
        """What members with recent inputs leave out of a number: they learn its change from the last."""
        timeline = self.features.timeline
        return np.zeros(len(x)) if self.classes or not timeline else x[:, timeline.last_column]

    def change(self, x: Array, y: Array) -> Array:
        """The labels as members with recent inputs learn them; 0 for the first of a series."""
        if self.classes:
            return y
        change = y - self.offset(x)
        return np.where(change == change, change, 0.0)

    def kept(self, member: Member, slots: Array | slice) -> Table:
        """Rows of the history as this member learns them."""
        history = self.history
        y, weight = ("change", "near_weight") if member.inputs == "recent" else ("y", "weight")
        weights = self._unit_weights(history.facts[weight][slots])
        return self.layout.table_for(member, history.x[slots], history.facts[y][slots], weights)

    def _unit_weights(self, weight: Array) -> Array:
        return weight if self._weight_unit == 1 else weight / self._weight_unit

    def _ask(self, batch: Batch, y: Array) -> Asked:
        """Members learn the rows too, if there is a `y`."""
        panel, layout, timeline, target = self.panel, self.layout, self.features.timeline, self.target
        size, learning = len(batch), len(y) > 0
        x = self.features.describe(batch, y)
        baseline = self.features.last_labels(batch, learning=learning)
        last = target.within(baseline)
        x[:, LAST] = last if self.settings.transform == "auto" else baseline
        weight = self._unit_weights(batch.weight) if learning else NOTHING
        table, moving = layout.table(x, y, weight), learning and layout.in_order
        answers = np.full((len(panel.seats), size, layout.outputs), np.nan)
        panel.ask(panel.plain, table, answers, learn=moving, note=learning)
        vet(answers, target.believable, self.classes)
        base, stale_x = panel.base(answers, last), x
        if timeline:
            stale_x = np.empty((len(y), layout.width))
            context, gaps, near = lags.trace(
                timeline.past, batch.series, batch.time, batch.local, base, y, x, stale_x
            )
        else:
            context, gaps, near = (
                np.zeros((1, size, layout.outputs, 0)),
                np.zeros((3, size)),
                np.ones(size, bool),
            )
        if panel.recent and near.any():
            recent = layout.table(x, self.change(x, y), weight * near) if learning else table
            panel.ask(panel.recent, recent, answers, learn=moving, note=learning)
            answers[panel.recent] += np.where(near, self.offset(x), np.nan)[:, None]
        panel.ask(panel.delayed, table, answers, learn=False, note=learning)
        vet(answers, target.believable, self.classes)
        if not layout.in_order:
            panel.silence_partial(answers)
        votes = Votes(
            answers, x, layout.select("features", True), layout.categorical, near, context[0], y, weight
        )
        return Asked(votes, baseline, base, gaps, stale_x, context[-1])

    def _said(self, asked: Asked, result: Array | None) -> Said:
        """Where the aggregator has nothing to say, the last label stands in."""
        baseline = asked.baseline
        if result is None:
            result = np.full(asked.base.shape, np.nan)
        silent = np.flatnonzero(~np.isfinite(result.sum(axis=1)))
        if len(silent):
            last = self.target.inward(baseline[silent, None])
            result[silent] = last == np.arange(result.shape[1]) if self.classes else last
        if self.classes:
            point = decide(result, self._encoder.labels, self.settings)
        else:
            result = self.target.floored(result) if self.jury.aggregator.any_unit else result
            point = self.target.outward(result[:, 0]).copy()
        if len(silent):
            point[silent] = baseline[silent]
        return Said(asked.votes, result, point, baseline, asked.gaps[0])

    def _keep(self, batch: Batch, y: Array, asked: Asked) -> None:
        self.history.append(
            asked.stale_x,
            raw=batch.y,
            y=y,
            weight=batch.weight,
            change=self.change(asked.stale_x, y),
            near_weight=batch.weight * asked.votes.near,
            time=batch.time,
            local=batch.local,
            gap=asked.gaps[2],
            base=self.target.outward(asked.base[:, 0]),
            key=batch.key,
            series=batch.series,
        )

    def _close_block(self) -> None:
        panel, history, layout, facts = self.panel, self.history, self.layout, self.history.facts
        block = self.jury.ledger.close_block(panel.roles, layout.width, layout.outputs)
        start = block.first % history.capacity
        slots = slice(start, start + len(block.fresh.y))
        table = layout.table(history.x[slots], facts["y"][slots], block.fresh.weight)
        if block.late:
            self._learn_late(block, table, facts["series"][slots])
        if online := [at for at in panel.delayed if panel.seats[at].model.online]:
            panel.ask(online, table, np.empty_like(block.fresh.answers), learn=True, note=True)
        if self.classes and self.rare.count(table.y, layout.outputs):
            numbers = np.arange(block.first, history.rows)
            self.rare.offer(numbers, facts["key"][slots], table.x, table.y, facts["weight"][slots])
        if self.classes and not self.timed:
            self._label_changes += int(np.count_nonzero(np.diff(history.latest("y", len(table) + 1))))
        layout.in_order = self.timed or self._label_changes >= 2 * (layout.outputs - 1)
        history.fit_in_memory(layout.width)
        panel.each(self._rehearse)
        panel.close_block(freeze=self.timed)
        self.target.settle()

    def _rehearse(self, member: Member) -> None:
        if member.rehearses:
            member.rehearse(self.kept(member, slice(len(self.history))), self.history.rows)

    def _learn_late(self, block: Entry, table: Table, series: Array) -> None:
        """Train the aggregator and the intervals for far rows."""
        gaps, served_far = self._stale.answer(block, table, self.panel)
        if block.late and self.panel.seats:
            result = self.jury.learn_late(block.late)
            if not self.classes:
                result[served_far] = np.nan  # those errors were counted as they came
                where = block.late.near, gaps, series
                self.uncertainty.observe(block.late.answers, result, table.y, where, lead=False)

    def _survey_due(self) -> bool:
        """At each doubling, at a steady pace, and while the newest series is young."""
        rows = self.history.rows
        if rows.bit_count() == 1 or rows % SURVEY_ROWS == 0:
            return True
        if self.classes or rows % NEW_SERIES_ROWS:
            return False
        series, young = self.history.latest("series", SURVEY_ROWS), 2 * NEW_SERIES_ROWS
        return bool(series[-young:].max() > series[:-young].max(initial=0))

    def _survey(self) -> None:
        """Revise what is inferred from the data."""
        history = self.history
        self._weight_unit = float(history.latest("weight", SURVEY_ROWS).mean()) or 1.0
        self.features.survey(history, SURVEY_ROWS)
        if self.target.survey(history):
            self._start_afresh()

    def _start_afresh(self) -> None:
        """The rows so far were learned in another unit, or with a wild value: derive them again."""
        slots, x, y = self.features.describe_again(self.history, self.target)
        self.history.facts["y"][slots], self.history.facts["change"][slots] = y, self.change(x, y)
        self.jury = Jury(
            self.jury.spec, Setup(self.settings.task, self.settings.seed), self.layout, self.target
        )
        fitted, self.panel = self.panel.fitted, Panel(self.classes)
        self.panel.fitted, self.uncertainty, self.must_restart = fitted, Uncertainty(), True
