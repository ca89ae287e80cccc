"""Members, aggregators and policies as library users write them, turned into specs."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import TypeAdapter, ValidationError

from driftline.models import columns
from driftline.models.errors import InvalidInput
from driftline.models.foreign.adopt import Maker, is_kind
from driftline.models.kinds import Spec
from driftline.models.live import check_settings
from driftline.models.refusal import refusal
from driftline.models.settings import Settings
from driftline.models.spans import Length

# The settings and params that name another kind, and its family.
NESTED = dict.fromkeys(("member", "members", "meta_learner", "add"), "member")
NESTED |= {"aggregator": "aggregator", "policies": "policy"}
BY_CLASS = ("threshold", "costs")
LATE_LABELS = ("default_label", "label_after", "label_wait")


def settings_of(values: Mapping[str, Any], order: Sequence[str]) -> Settings:
    """Checked settings. Unlike the service's, they may start with no member."""
    try:
        return check_settings(Settings.model_validate(service_values(values, order)), starting=False)
    except ValidationError as error:
        raise refusal("the settings", error) from None


def service_values(values: Mapping[str, Any], order: Sequence[str]) -> dict[str, Any]:
    """Settings as the service takes them."""
    if late := [name for name in LATE_LABELS if values.get(name) is not None]:
        raise InvalidInput(f"The setting {late[0]} is for labels that the service joins by id.")
    if not isinstance(values.get("retention"), int | None):
        raise InvalidInput("In the library, retention is a number of rows.")
    return _nested(values, order) | {
        name: _by_class_name(values[name]) for name in BY_CLASS if name in values
    }


def spec_of(given: Any, noun: str, order: Sequence[str]) -> Spec:
    """From a kind's name, a class, an object, or `{"kind": any of these, "params": {...}}`."""
    source, params = given, {}
    if isinstance(given, Mapping) and not hasattr(given, "predict_one"):
        source, params = given.get("kind"), given.get("params", {})
        if source is None or not isinstance(params, Mapping) or given.keys() - {"kind", "params"}:
            raise InvalidInput(
                f'A {noun} is written as {{"kind": ..., "params": {{...}}}}, not as {given!r:.80}.'
            )
    if isinstance(source, str):
        return Spec(kind=source, params=_nested(params, order))
    name = (source if isinstance(source, type) else type(source)).__name__
    if is_kind(source):
        try:
            return Spec.of(name, Maker(noun, source, source.Params.model_validate(params)))
        except ValidationError as error:
            raise refusal(f"the params of {name}", error) from None
    if params and not isinstance(source, type):
        raise InvalidInput(
            f"Params go with the name of a kind or with a class: set them on the {name} itself."
        )
    made = source(**params) if isinstance(source, type) else copy.deepcopy(source)
    return Spec.of(name, Maker(noun, made, order=order))


def checked_length(last: Any) -> int | str:
    try:
        return TypeAdapter(Length).validate_python(last)
    except ValidationError:
        raise InvalidInput(
            f'last is {last!r:.80}, but must be a number of rows or a duration such as "7d".'
        ) from None


def _by_class_name(value: Any) -> Any:
    """In Python a class may be `1` or `True`, where JSON has only text for keys."""
    if not isinstance(value, Mapping):
        return value
    names = columns.texts(list(value), "a class of the settings")
    return dict(zip(names, map(_by_class_name, value.values()), strict=True))


def _nested(values: Mapping[str, Any], order: Sequence[str]) -> dict[str, Any]:
    def spec(given: Any, noun: str) -> Any:
        made = spec_of(given, noun, order)
        return made if made._make else {"kind": made.kind, "params": made.params}

    result = dict(values)
    for key, value in values.items():
        if key in NESTED and value is not None:
            many = isinstance(value, list | tuple)
            result[key] = [spec(each, NESTED[key]) for each in value] if many else spec(value, NESTED[key])
    return result
