"""Presets: the members, policies and aggregator of an ensemble that names none."""

from typing import Any

from driftline.models.errors import InvalidInput
from driftline.models.forecast import kinds as forecast
from driftline.models.kinds import Spec, Task
from driftline.models.settings import Settings


def _spec(kind: str, **params: Any) -> Spec:
    return Spec(kind=kind, params=params)


def _chunks(inputs: str, min_leaf: int = 2) -> Spec:
    member = {
        "kind": "extra_trees",
        "params": {"trees": 6, "min_leaf": min_leaf, "leaf_decay": 0.7, "inputs": inputs},
    }
    pace = {"chunk_size": 1024, "last": 2000, "early": True, "follow_drift": True}
    return _spec("add_per_chunk", member=member, max_members=1, **pace)


_RETRAIN = _spec("retrain", every=4096, growth=0.4, last=16_000)
_CLASSES: dict[str, Any] = {
    "members": [
        _spec("linear"),
        _spec("discriminant"),
        _spec("mlp", replay=4, learning_rate=0.006, averaging=0.025),
        _spec("mlp", replay=4, learning_rate=0.006, averaging=0.025, inputs="recent"),
        _spec("mlp", replay=4, learning_rate=0.006, averaging=0.025, inputs="delayed"),
        _spec("boosted_trees"),
        _spec("boosted_trees", inputs="recent", leaf_rate=0.1),
    ],
    "policies": [_chunks("features"), _chunks("recent"), _RETRAIN],
}
_NUMBERS: dict[str, Any] = {
    "members": [
        _spec("last_value", needs_ts=True),
        _spec("linear"),
        _spec("linear", inputs="recent", drift=1e-4),
        _spec("mlp", replay=5, hidden=[32, 32]),
        _spec("mlp", replay=6, hidden=[32, 32], inputs="recent"),
        _spec("mlp", replay=6, hidden=[32, 32], inputs="delayed"),
        _spec("boosted_trees", leaf_rate=0.15),
        _spec("boosted_trees", inputs="recent", leaf_rate=0.1),
    ],
    "policies": [_chunks("features", min_leaf=3), _RETRAIN],
    "transform": "auto",
}

# By task and name: values for the settings that the user left unset.
PRESETS: dict[Task, dict[str, dict[str, Any]]] = {
    "classification": {"default": _CLASSES},
    "regression": {"default": _NUMBERS},
    "forecast": forecast.PRESETS,
}


def resolve(settings: Settings) -> Settings:
    """The settings with `members`, `policies` and `aggregator` filled in."""
    presets = PRESETS[settings.task]
    if settings.preset not in presets:
        known = ", ".join(presets)
        raise InvalidInput(
            f"There is no preset {settings.preset[:80]!r} for {settings.task}. Choose from: {known}."
        )
    listed = settings.members is not None or settings.policies is not None
    values = {"members": [], "policies": [], "aggregator": Spec(kind="stack"), "transform": "none"}
    values |= {} if listed else presets[settings.preset]
    return settings.model_copy(
        update={name: value for name, value in values.items() if getattr(settings, name) is None}
    )
