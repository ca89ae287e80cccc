"""Everything at once. However it interleaves, the state that serves is the one that the log gives."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

from driftline.models.kinds import Spec
from driftline.models.live import LiveEnsemble
from driftline.models.predictions import Query
from driftline.service.engine import loaded, predicting, upkeep
from tests.engine.driver import labels, plane, sql


def test_writers_readers_and_admins_leave_what_a_replay_gives(database_url, start, monkeypatch, caplog):
    monkeypatch.setattr(loaded, "REPLAY_ENTRIES", 15)
    monkeypatch.setattr(upkeep, "TICK_S", 0.02)
    engines = [start(database_url, idle_s=0) for _ in range(2 if "postgres" in database_url else 1)]
    engines[0].create("e")
    engines[0].observe("e", plane(1030))
    engines[0].clone("e", "trial", {"seed": 1})

    def work(seed):
        choose, rows = random.Random(seed).choice, plane(3, seed, ids=f"{seed}-")
        choose(engines).predict("e", rows[:1])
        for part in (labels(rows[:1]), rows[1:2], rows):
            choose(engines).observe("e", part)
        if seed % 13 == 0:
            batch = choose(engines).observe("e", [{"x": {"a": 1}, "y": "oops"}]).batch
            choose(engines).undo("e", batch)
        if seed % 17 == 0:
            choose(engines).add_member("e", Spec(kind="linear"))
        assert choose(engines).observe("e", rows).duplicates == 3

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(1, 41)))

    def seen(engine):
        return [(engine.metrics(name)["rows"], engine.opinion(name)) for name in ("e", "trial")]

    live = [seen(engine) for engine in engines]
    for engine in engines:
        engine.close()
    sql(database_url, "DELETE FROM driftline_checkpoints")
    assert live == [replayed := seen(start(database_url))] * len(engines)
    assert [rows for rows, _ in replayed] == [1150, 1150] and caplog.text == ""


def test_a_long_prediction_holds_up_nobody_and_sees_one_state(sqlite_url, start, monkeypatch):
    engine, many, predict = start(sqlite_url), plane(1000, 1), LiveEnsemble.predict
    engine.create("e")
    engine.observe("e", plane(300))
    before = engine.predict("e", many).predictions.probabilities.tolist()
    begun, others_served = threading.Event(), threading.Event()

    def slow(self, query):
        if query.rows.size == len(many):
            begun.set()
            others_served.wait(60)
        return predict(self, query)

    monkeypatch.setattr(LiveEnsemble, "predict", slow)
    monkeypatch.setattr(predicting, "LONG_CELLS", 1000)
    with ThreadPoolExecutor(1) as pool:
        long = pool.submit(engine.predict, "e", many)
        assert begun.wait(60)
        engine.observe("e", plane(300, 2))
        assert engine.predict("e", many[:5]).predictions.probabilities.tolist() != before[:5]
        assert not long.done()
        others_served.set()
        assert long.result().predictions.probabilities.tolist() == before


def test_a_long_horizon_holds_up_nobody(sqlite_url, start, monkeypatch):
    engine, predict = start(sqlite_url), LiveEnsemble.predict
    engine.observe("e", [{"series": series, "ts": ts, "y": 2.5} for ts in range(4) for series in range(20)])
    begun, others_served = threading.Event(), threading.Event()

    def slow(self, query):
        if query.horizon > 1:
            begun.set()
            others_served.wait(60)
        return predict(self, query)

    def forecast(horizon):
        return len(engine.run(engine.engine.predict("e", Query(horizon=horizon))).predictions)

    monkeypatch.setattr(LiveEnsemble, "predict", slow)
    with ThreadPoolExecutor(1) as pool:
        long = pool.submit(forecast, 300)
        assert begun.wait(60)
        engine.observe("e", [{"series": "new", "ts": 4, "y": 1}])
        assert forecast(1) == 21 and not long.done()
        others_served.set()
        assert long.result() == 20 * 300
