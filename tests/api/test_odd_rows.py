"""Odd values in ensembles that exist, which requests generated from the schema alone seldom reach."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

NUMBERS = st.sampled_from([0, 1, -1, 2.5, 1e-300, 1e15, -1e300, 1.7e308, 2**63, 10**30])
TEXTS = st.sampled_from(["", " ", "a", "1", "true", "\0", "=1+1", "小"])
VALUES = st.one_of(NUMBERS, TEXTS, st.sampled_from([None, True, False]))
DATES = st.sampled_from(
    ["2026-05-01", "2026-05-01T00:00:00.000001", "0002-01-02", "9998-12-30", 1.8e9, 20260230]
)
STEPS = st.sampled_from([0, 1, 2.5, -7, 999_999_999, 2**52, 1e-9])


@pytest.mark.parametrize("clock", ["dates", "steps"])
@pytest.mark.parametrize("task", ["classification", "regression", "forecast"])
def test_odd_rows_are_learned_or_refused_and_the_ensemble_goes_on(service, name, task, clock):
    times = DATES if clock == "dates" else STEPS
    rows = st.fixed_dictionaries(
        {"ts": times, "y": VALUES if task == "classification" else NUMBERS},
        optional={
            "x": st.fixed_dictionaries({}, optional={"n": NUMBERS, "": VALUES, "c\0": TEXTS}),
            "series": VALUES,
            "id": st.sampled_from(["a", "b", "\0", 1]),
            "weight": st.sampled_from([1e-300, 1, 1e12]),
        },
    )
    asking = {
        "ensemble": name,
        "explain": True,
        "level": None if task == "classification" else [1e-9, 99.9999],
    }
    forecasts = st.fixed_dictionaries({"horizon": st.sampled_from([1, 300])}, optional={"start": times})
    plain = [{"ts": f"2026-04-{day:02}" if clock == "dates" else day, "y": day % 3} for day in range(1, 31)]
    service.observe(name, plain, task=task)

    @settings(max_examples=30, phases=[Phase.generate])  # no shrinking: each example changes the ensemble
    @given(st.lists(rows, min_size=1, max_size=4), forecasts)
    def send(batch, forecast):
        for path, body in (
            ("/predict", asking | {"rows": batch}),
            ("/observations?predictions=true", {"ensemble": name, "rows": batch}),
            ("/predict", asking | forecast),
        ):
            reply = service.http.post(path, json=body)
            assert reply.status_code < 500, (path, reply.text)

    send()
    for view in ("", "/metrics", "/members", "/timeline", "/recent", "/series", "/batches", "/importances"):
        service.get(f"/admin/ensembles/{name}{view}")
    assert service.get(f"/admin/ensembles/{name}")["rows"] > len(plain)
