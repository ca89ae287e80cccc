"""Predictions depend on the rows and their order, and on nothing else."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from driftline.models.arrays import grown
from driftline.models.blocks import LONG_FROM
from tests.table.streams import ask, cut, demand, ensemble, line, numbers, unruly

TASKS = ["classification", "regression"]


def in_pieces(live, rows, cuts):
    parts = [
        numbers(live.learn(cut(rows, a, b)).predictions) for a, b in pairwise([0, *sorted(cuts), rows.size])
    ]
    if parts[-1].ndim == 2:
        parts = [grown(part, parts[-1].shape[1], 1, np.nan) for part in parts]
    return np.concatenate(parts)


@pytest.mark.parametrize(
    "more", [{}, {"label_delay": 70}, {"history": 128, "aggregator": {"kind": "median"}}]
)
@pytest.mark.parametrize("task", TASKS)
@settings(max_examples=3, phases=[Phase.generate])
@given(seed=st.integers(0, 999), cuts=st.sets(st.integers(1, 699), min_size=10, max_size=60))
def test_cutting_rows_into_calls_changes_nothing(task, more, seed, cuts):
    rows, whole, pieces = unruly(700, task, seed), ensemble(task, **more), ensemble(task, **more)
    assert_array_equal(in_pieces(pieces, rows, cuts), in_pieces(whole, rows, []))
    assert pieces.members() == whole.members()
    assert "member_failed" not in whole.membership.roster.event_counts


@pytest.mark.parametrize("more", [{}, {"label_delay": 70, "history": 300}])
@pytest.mark.parametrize("task", TASKS)
def test_cuts_change_nothing_once_blocks_are_long(task, more):
    rows = unruly(LONG_FROM + 1200, task, 5)
    cuts = np.random.default_rng(0).choice(np.arange(LONG_FROM - 200, rows.size), 60, replace=False)
    whole = in_pieces(ensemble(task, **more), rows, [])
    assert_array_equal(in_pieces(ensemble(task, **more), rows, cuts), whole)


@pytest.mark.parametrize("turn", [LONG_FROM - 166, LONG_FROM - 36])
def test_cuts_change_nothing_after_drift_where_blocks_grow(turn):
    rows = line(LONG_FROM + 300)
    rows.y[turn:] = 80 - rows.y[turn:]
    assert_array_equal(in_pieces(ensemble(), rows, [LONG_FROM + 64]), in_pieces(ensemble(), rows, []))


@pytest.mark.parametrize("task", TASKS)
def test_what_is_reported_is_what_predict_would_have_said(task):
    rows, asked = unruly(400, task, 1), ensemble(task)
    reported = numbers(ensemble(task).learn(rows).predictions)
    asked.learn(cut(rows, 0, 1))
    for at in range(1, rows.size):
        [said] = numbers(ask(asked, replace(cut(rows, at, at + 1), y=None)))
        assert_array_equal(said, reported[at][: len(said)] if said.ndim else reported[at])
        asked.learn(cut(rows, at, at + 1))


@pytest.mark.parametrize("task", TASKS)
def test_no_label_reaches_its_own_or_an_earlier_prediction(task):
    rows = unruly(600, task, 2)
    honest = ensemble(task).learn(rows).predictions.values()
    for at in (63, 255, 511, 530):
        y = rows.y.copy()
        y[at] = y[at] + 1
        altered = ensemble(task).learn(replace(rows, y=y)).predictions.values()
        assert altered[: at + 1] == honest[: at + 1]
        assert altered != honest


@pytest.mark.parametrize("task", TASKS)
def test_a_row_is_answered_alike_alone_and_among_thousands(task):
    rows, live = unruly(3000, task, 3), ensemble(task)
    live.learn(cut(rows, 0, 500))
    together = numbers(ask(live, cut(rows, 500), explain=True, remember=True))
    for at in (0, 1, 2, 700, 2499):
        assert_array_equal(numbers(ask(live, cut(rows, 500 + at, 501 + at)))[0], together[at])


def test_threads_and_snapshots_change_nothing():
    class Threads:
        def submit(self, fit):
            return pool.submit(fit.job)

    rows, live = demand(2600), ensemble()
    with ThreadPoolExecutor(2) as pool:
        live.membership.fits.run_on(Threads())
        live.learn(cut(rows, 0, 2060))
        assert len(live.membership.fits), "the snapshot is to hold a fit that is under way"
        resumed = pickle.loads(pickle.dumps(live)).learn(cut(rows, 2060)).predictions.point
    assert_array_equal(resumed, ensemble().learn(rows).predictions.point[2060:])


@pytest.mark.parametrize("task", TASKS)
def test_a_snapshot_holds_no_kernel_that_would_be_compiled_again(task):
    live = ensemble(task)
    live.learn(unruly(200, task, 4))
    assert b"numba" not in pickle.dumps(live)


def test_a_start_that_compiles_rounds_as_one_that_loads_the_cache(tmp_path):
    script = """if True:
        import numpy as np
        from driftline.models.members.linear import _filter
        x, plan = np.random.default_rng(0).normal(size=(300, 37)), np.ones((5, 37))
        plan[0], plan[1], plan[4] = np.arange(37), -1, np.nan
        state = np.zeros((1, 38)), np.eye(38), np.zeros(4)
        print(_filter(x, x.sum(axis=1), np.ones(300), plan, 30.0, state, 1e-5).tobytes().hex())
    """
    run = partial(subprocess.check_output, [sys.executable, "-c", script])
    compiled, cached = (run(env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}) for _ in range(2))
    assert list(tmp_path.rglob("*.nbc"))
    assert compiled == cached
