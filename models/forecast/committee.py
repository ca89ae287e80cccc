"""The members and their aggregator at work: from windows to points, and back to what each has earned."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from driftline.models.arrays import Array
from driftline.models.fits import describe
from driftline.models.forecast.aggregators.base import Aggregator, Votes
from driftline.models.forecast.by_series import BySeries
from driftline.models.forecast.error_sizes import ErrorSizes
from driftline.models.forecast.schedule import Agenda
from driftline.models.forecast.track_record import TrackRecord
from driftline.models.forecast.windows import Windows
from driftline.models.roster import Seat


@dataclass(slots=True)
class Debut:
    """What is known of a member when it goes live: the `segments` of `Votes`, and its trial if it had one."""

    segment: Array
    trial: Array | None


class Committee:
    def __init__(self, aggregator: Aggregator) -> None:
        self.aggregator = aggregator
        self.record, self.sizes = TrackRecord(), ErrorSizes()
        self.seats: list[Seat] = []
        self.debuts: dict[str, Debut] = {}
        self._voices: list[tuple[str, int]] = []
        self._members = np.zeros(0, np.int64)

    @property
    def parts(self) -> tuple[BySeries, ...]:
        return self.record, self.sizes, self.aggregator

    def seat(self, seats: list[Seat]) -> None:
        """A voice is known by its member's role, so a new chunk member takes over its predecessor's
        record.
        """
        voices = [(seat.role, voice) for seat in seats for voice in range(seat.model.voices)]
        self.seats = seats
        self._members = np.repeat(np.arange(len(seats)), [seat.model.voices for seat in seats])
        if voices != self._voices:
            places = {voice: at for at, voice in enumerate(self._voices)}
            sources = np.array([places.get(voice, -1) for voice in voices], np.int64)
            self.record.seat(
                sources, np.array([seats[member].model.costly for member in self._members], bool)
            )
            self.aggregator.seat(sources)
            self._voices = voices
        self.debuts = {seat.id: self.debuts[seat.id] for seat in seats}
        for seat, columns in zip(seats, self._columns(), strict=True):
            if (debut := self.debuts[seat.id]).trial is not None:
                self.record.introduce(columns, debut.trial)
                debut.trial = None

    def replace_aggregator(self, aggregator: Aggregator) -> None:
        aggregator.seat(np.full(len(self._voices), -1))
        aggregator.reserve(len(self.record.own))
        self.aggregator = aggregator

    def ask(self, windows: Windows, learning: bool, failures: dict[str, str]) -> Array:
        """(questions, voices). A member that fails abstains, and is named in `failures`."""
        answers, start = np.empty((len(windows.ahead), len(self._voices)), np.float32), 0
        for seat in self.seats:
            model = seat.model
            stop = start + model.voices
            try:
                answers[:, start:stop] = model.learn(windows) if learning else model.forecast(windows)
            except Exception as error:
                answers[:, start:stop], failures[seat.id] = np.nan, describe(error)
            start = stop
        return answers

    def weigh(self, windows: Windows, agenda: Agenda, answers: Array) -> Votes:
        blend = self.record.blend(windows, agenda, answers)
        outlook = self.sizes.outlook(windows, agenda, blend)
        segments = [self.debuts[seat.id].segment for seat in self.seats]
        return Votes(windows, agenda, blend, outlook, self._members, segments)

    def combine(self, votes: Votes) -> Array:
        """With no member to answer, that is the last value."""
        return self.aggregator.combine(votes) if self.seats else np.zeros(len(votes.outlook))

    def explain(self, votes: Votes) -> tuple[Array, Array]:
        """(questions, members) each member's weight, and its answer: the weighted mean of its voices."""
        weights = self.aggregator.weights(votes)
        shares = weights + 1e-20 * votes.shares()
        with np.errstate(invalid="ignore"):
            answers = votes.by_member(shares * np.nan_to_num(votes.blend.answers)) / votes.by_member(shares)
        return votes.by_member(weights), answers

    def ratios(self) -> list[float]:
        """Each member's error one step ahead over the blend's, by its best voice; NaN if it has no record."""
        ratios = self.record.ratios()
        return [float(np.fmin.reduce(ratios[columns])) for columns in self._columns()]

    def _columns(self) -> list[slice]:
        stops = list(accumulate(seat.model.voices for seat in self.seats))
        return [slice(stop - seat.model.voices, stop) for seat, stop in zip(self.seats, stops, strict=True)]
