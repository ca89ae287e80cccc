"""The members, aggregators and presets for forecasts."""

from typing import Any

from driftline.models.forecast.aggregators.plain import Mean, Median, Weighted
from driftline.models.forecast.aggregators.similarity import Similarity
from driftline.models.forecast.aggregators.stack import Stack
from driftline.models.forecast.members.analogues import Analogues
from driftline.models.forecast.members.autoregression import Autoregression
from driftline.models.forecast.members.chronos import Chronos
from driftline.models.forecast.members.decomposition import Decomposition
from driftline.models.forecast.members.levels import Intermittent, LastValue, MovingMedian, Smoothing
from driftline.models.forecast.members.periodic_regression import PeriodicRegression
from driftline.models.forecast.members.seasonal import DoubleSeasonal, SeasonalNaive, SeasonalProfile
from driftline.models.forecast.members.trend import Trend
from driftline.models.forecast.members.yearly import Yearly
from driftline.models.kinds import Kind, Spec

MEMBERS: list[type[Kind]] = [
    Analogues,
    Autoregression,
    Chronos,
    Decomposition,
    DoubleSeasonal,
    Intermittent,
    LastValue,
    MovingMedian,
    PeriodicRegression,
    SeasonalNaive,
    SeasonalProfile,
    Smoothing,
    Trend,
    Yearly,
]
AGGREGATORS: list[type[Kind]] = [Mean, Median, Similarity, Stack, Weighted]

_DEFAULT = [
    Spec(kind="last_value"),
    Spec(kind="moving_median"),
    Spec(kind="intermittent"),
    Spec(kind="trend", params={"level_rate": 0.9, "trend_rate": 0.3, "damping": 0.9}),
    Spec(kind="seasonal_naive", params={"season": "longest"}),
    Spec(kind="double_seasonal"),
    Spec(kind="seasonal_profile", params={"season": "shortest"}),
    Spec(kind="seasonal_profile", params={"season": "longest"}),
    Spec(kind="decomposition"),
    Spec(kind="decomposition", params={"season": "longest", "rate": 0.3}),
    Spec(kind="yearly"),
    Spec(kind="analogues"),
    Spec(kind="analogues", params={"span": 24, "shape_only": True}),
    Spec(kind="analogues", params={"span": 128}),
    Spec(kind="periodic_regression"),
    Spec(kind="autoregression"),
    Spec(kind="autoregression", params={"seasonal": True}),
    Spec(kind="boosted_trees"),
]
_SEGMENTS = {"member": {"kind": "mlp"}, "chunk_size": 256, "max_members": 16, "early": True}

PRESETS: dict[str, dict[str, Any]] = {
    "default": {"members": _DEFAULT},
    "chronos": {"members": [*_DEFAULT, Spec(kind="chronos")]},
    "adle": {
        "policies": [Spec(kind="add_per_chunk", params=_SEGMENTS)],
        "aggregator": Spec(kind="similarity"),
    },
}
