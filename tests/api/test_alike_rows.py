"""The quick way from a body to columns gives what the usual way does, or nothing."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftline.models.errors import InvalidInput, LimitExceeded
from driftline.models.records import rows_from
from driftline.models.rows import Rows
from driftline.models.schema import Schema
from driftline.models.settings import Limits, Settings
from driftline.service.engine.admission import as_sent
from driftline.service.store.entry import Batch, pack
from driftline.service.web import documents
from driftline.service.web.alike_rows import LEAST_BYTES, decode_alike

LIMITS, SETTINGS = Limits(), Settings(task="classification")
VALUES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3) | st.just([{"a": 1}])
NAMES = st.sampled_from(["a", "b", "", "é", '"', "\\", "feature0", "__class__"])
ROWS = st.fixed_dictionaries(
    {"x": st.dictionaries(NAMES, VALUES, max_size=3)}, optional={"y": VALUES, "id": VALUES, "z": VALUES}
)


def body_of(rows, **options):
    return json.dumps({"rows": rows, "ensemble": "e" * LEAST_BYTES}, **options).encode()


def outcome(read, body):
    """What admission makes of a body, when the feature `b` is known as a category."""
    try:
        document = read(body, LIMITS)
        if document is None:
            return None
        if not isinstance(loose := document["rows"], Rows):
            loose = rows_from(loose, LIMITS)
        schema, rows = Schema("classification", {"b": "category"}).admit(
            loose, SETTINGS, LIMITS, learning=True
        )
    except InvalidInput as error:
        return str(error)
    return document["ensemble"], schema, pack(Batch(as_sent(loose, rows)))


@given(ROWS, st.data(), st.booleans())
def test_any_rows_come_out_as_they_would_have(first, data, ascii_only):
    def varied(value):
        if isinstance(value, dict):
            return {key: varied(inner) for key, inner in value.items()}
        return data.draw(st.just(value) | VALUES)

    body = body_of([first, varied(first)] * 40, ensure_ascii=ascii_only)
    assert (quick := outcome(decode_alike, body)) is None or quick == outcome(documents.decode, body)


@pytest.mark.parametrize("count", [40, 15_000], ids=["short", "in pieces"])
@pytest.mark.parametrize("options", [{}, {"indent": 2, "ensure_ascii": False}])
def test_rows_with_the_same_keys_are_taken_and_others_are_not(count, options):
    first, other = {"y": True, "x": {"é": 1, "b": 7, "c": "on"}}, {"x": {"b": 2.5, "c": 1, "é": None}, "y": 3}
    rows = [first, other] * count
    body = body_of([*rows, first], **options)
    assert outcome(decode_alike, body) == outcome(documents.decode, body)
    for odd in ({"x": {"é": 1}, "y": 1}, first | {"ts": 1}, first | {"x": first["x"] | {"b": 2**60 + 1}}, 5):
        assert decode_alike(body_of([*rows, odd], **options), LIMITS) is None
    with pytest.raises(LimitExceeded, match="limit is 2"):
        decode_alike(body, Limits(rows=2))
