"""The quick way from a body to columns gives what the usual way does, or nothing."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftline.models.records import rows_from
from driftline.models.settings import Limits
from driftline.service.web import documents
from driftline.service.web.alike_rows import LEAST_BYTES, decode_alike

VALUES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3) | st.just([{"a": 1}])
NAMES = st.sampled_from(["a", "b", "", "é", '"', "\\", "feature0", "__class__"])
ROWS = st.fixed_dictionaries(
    {},
    optional={
        "x": st.dictionaries(NAMES, VALUES, max_size=2) | VALUES,
        "y": VALUES,
        "id": VALUES,
        "z": VALUES,
    },
)


def body_of(rows, **options):
    return json.dumps({"rows": rows, "ensemble": "e" * LEAST_BYTES}, **options).encode()


def usual(body):
    document = documents.decode(body, Limits())
    return document | {"rows": rows_from(document["rows"], Limits())}


@given(st.lists(ROWS | VALUES, max_size=2) | VALUES, st.booleans())
def test_any_rows_come_out_as_they_would_have(rows, ascii_only):
    body = body_of(rows * 2 if isinstance(rows, list) else rows, ensure_ascii=ascii_only)
    assert (quick := decode_alike(body)) is None or repr(quick["rows"]) == repr(usual(body)["rows"])


@pytest.mark.parametrize("options", [{}, {"indent": 2}, {"ensure_ascii": False}])
def test_rows_with_the_same_keys_in_any_order_are_taken_and_others_are_not(options):
    rows = [{"y": True, "x": {"é": 1, "b": None}}, {"x": {"b": "on", "é": 2.5}, "y": None}]
    assert decode_alike(body := body_of(rows, **options)) == usual(body)
    for odd in ({"x": {"é": 1}, "y": 1}, {"x": {"é": 1, "b": 1, "c": 1}, "y": 1}, rows[0] | {"ts": 1}):
        assert decode_alike(body_of([*rows, odd], **options)) is None
