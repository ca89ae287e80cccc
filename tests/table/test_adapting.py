"""Following drift, with labels that are prompt or late, while members come and go."""

from dataclasses import replace

import numpy as np
import pytest

from driftline.models import changes
from driftline.models.errors import InvalidInput
from driftline.models.kinds import Spec
from driftline.models.members.base import Member
from driftline.models.rows import Rows
from driftline.models.spans import Span
from tests.table.streams import START, ask, cut, demand, ensemble, error, line, plane


def events(live, kind):
    return [event for event in live.membership.roster.events if event["kind"] == kind]


def add(live, kind, span=None):
    id = live.apply(changes.AddMember(kind if isinstance(kind, Spec) else {"kind": kind}, span or Span()))
    live.apply(changes.GoLive(live.membership.fits.of(id).id))
    return id


def member(live, id):
    return next(found for found in live.members() if found["id"] == id)


@pytest.mark.parametrize("ts", [None, np.arange(4000.0)])
def test_a_reversed_concept_is_reported_and_followed(ts):
    live = ensemble("classification")
    errors = error(live, replace(Rows.join([plane(3000), plane(1000, 1, flip=True)]), ts=ts))
    assert errors[3200:].mean() < 0.06
    assert 3000 < events(live, "drift")[0]["row"] <= 3200


@pytest.mark.parametrize("members", [None, [{"kind": "linear"}]])
def test_a_reversed_slope_is_reported_though_it_is_mended_at_once(members):
    rows, live = line(1300), ensemble(members=members)
    rows.y[1000:] = 80 - rows.y[1000:]
    assert error(live, rows)[1200:].mean() < 0.5
    assert 1000 < events(live, "drift")[0]["row"] <= 1088


def test_the_last_label_counts_one_step_ahead_and_not_a_hundred():
    rows, live, jolted = demand(2001), ensemble(), ensemble()
    for twin, factor in ((live, 1), (jolted, 1.5)):
        twin.learn(cut(rows, 0, 1999))
        twin.learn(replace(cut(rows, 1999, 2000), y=rows.y[1999:2000] * factor))
    moves = []
    for hours in (0, 120):
        row = replace(cut(rows, 2000), ts=rows.ts[2000:] + 3600 * hours)
        moves.append(ask(jolted, row).point[0] - ask(live, row).point[0])
    assert moves[0] > 4 * abs(moves[1])


def test_a_season_of_step_counts_is_found_and_used_far_ahead():
    steps, noise = np.arange(1600.0), line(1600)
    rows = Rows(1600, noise.x, noise.y + 10 * np.sin(steps * 2 * np.pi / 17), steps)
    live = ensemble()
    live.learn(cut(rows, 0, 1500))
    assert live.learner.inferred()["seasons"] == [17]
    assert np.abs(ask(live, cut(rows, 1500)).point - rows.y[1500:]).mean() < 0.3


@pytest.mark.parametrize("ahead", [1, 100])
def test_intervals_hold_their_level(ahead):
    rows, live, inside = demand(3000 if ahead == 1 else 6000), ensemble(), []
    live.learn(cut(rows, 0, 2000))
    for at in range(2000, rows.size, ahead):
        part = cut(rows, at, at + ahead)
        said = ask(live, part, levels=(80, 95))
        (low, high), (lower, higher) = said.intervals[80].T, said.intervals[95].T
        assert np.all((lower <= low) & (low <= said.point) & (said.point <= high) & (high <= higher))
        assert lower.min() >= 0, "counts are never negative"
        inside += list((low <= part.y) & (part.y <= high))
        live.learn(part)
    assert np.mean(inside) == pytest.approx(0.8, abs=0.05)


def test_a_spike_is_an_anomaly_and_ordinary_rows_are_not():
    rows = line(1500)
    rows.y[1200] += 2
    flags = ensemble().learn(rows).predictions.anomaly
    assert flags[1200] and flags.sum() <= 5


def test_a_late_member_is_weighed_by_held_out_answers_not_by_its_fit():
    live = ensemble(members=[{"kind": "linear"}])
    live.learn(line(800, noise=1))
    tree, useless = add(live, "tree"), add(live, "random")
    assert member(live, tree)["error"] > member(live, "m1")["error"] > 0.7
    assert member(live, "m1")["weight"] > 0.7 and member(live, useless)["weight"] < 0.02


def test_intervals_forget_a_member_that_has_gone():
    live = ensemble(members=[{"kind": "last_value"}])
    live.learn(line(800))
    add(live, "linear")
    live.apply(changes.RemoveMember("m1"))
    assert np.ptp(ask(live, line(1, 1), levels=(80,)).intervals[80]) == pytest.approx(0.256, rel=0.3)


class Unruly(Member):
    def fit(self, table):
        pass

    def predict(self, table):
        return self.params(len(table))


@pytest.mark.parametrize(
    "answer",
    [
        lambda n: np.full((n, 1), np.inf),
        lambda n: np.full((n, 1), 1e121),
        lambda n: np.ones(3),
        lambda n: 1 / 0,
    ],
)
def test_a_member_that_gives_nonsense_is_left_out_and_reported(answer):
    unruly = Spec.of("unruly", lambda setup: Unruly(answer, setup))
    live = ensemble(members=[Spec(kind="linear"), unruly], aggregator={"kind": "mean"})
    assert error(live, line(300))[64:].max() < 0.5
    assert events(live, "member_failed")[0]["member"] == "m2"


def test_the_worst_chunk_member_can_be_the_one_to_leave():
    rows = Rows.join([plane(200), plane(200, 1, flip=True), plane(450, 2)])
    params = {"member": {"kind": "extra_trees"}, "chunk_size": 200, "max_members": 3, "evict": "worst"}
    live = ensemble("classification", policies=[{"kind": "add_per_chunk", "params": params}])
    live.learn(rows)
    assert [found["id"] for found in live.members()] == ["p1", "p3", "p4"]


def test_a_duration_must_fit_the_rows():
    untimed, dated = ensemble(), ensemble()
    untimed.learn(line(5))
    dated.learn(demand(5))
    with pytest.raises(InvalidInput, match="needs rows with ts"):
        untimed.check(changes.Configure({"policies": [{"kind": "retrain", "params": {"every": "7d"}}]}))
    with pytest.raises(InvalidInput, match="ts are dates"):
        dated.check(changes.RetrainMember("m1", Span(last="5 steps")))


@pytest.mark.parametrize("at", [0, 30])
def test_chunks_by_duration_survive_a_mistyped_date(at):
    rows = demand(24 * 6 + 12)
    rows.ts[at] += 1e9
    params = {"member": {"kind": "extra_trees"}, "chunk_size": "1d"}
    live = ensemble(policies=[{"kind": "add_per_chunk", "params": params}])
    live.learn(rows)
    assert [found["trained_rows"] for found in live.members()] == [24 - (day == at // 24) for day in range(6)]


def test_retraining_can_add_a_member_each_time():
    params = {"every": 200, "add": {"kind": "extra_trees"}, "max_members": 2}
    live = ensemble(members=[{"kind": "linear"}], policies=[{"kind": "retrain", "params": params}])
    live.learn(line(850))
    assert [(found["origin"], found["trained_rows"]) for found in live.members()] == [
        ("declared", 800),
        ("retrain", 800),
        ("retrain", 800),
    ]


def test_a_member_keeps_the_slice_that_it_was_added_on():
    rows, live = demand(900), ensemble(members=[{"kind": "linear"}])
    live.learn(cut(rows, 0, 400))
    week = add(live, "extra_trees", Span(last="7d"))
    first_day = add(live, "extra_trees", Span(start=START, stop=START + 86_399))
    live.learn(cut(rows, 400))
    assert [member(live, id)["trained_rows"] for id in (week, first_day)] == [168, 24]
