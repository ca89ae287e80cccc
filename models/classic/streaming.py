"""river's trees and ensembles, which learn row by row."""

from typing import Any

import numpy as np
from pydantic import Field

from driftline.models.arrays import Array, grown
from driftline.models.classic.river_member import RiverMember
from driftline.models.members.base import MemberParams, Table
from driftline.models.members.scaling import centre_and_spread

SETTLED_ROWS = 128  # it is fitted anew until it has this many rows to tell the features' scales from
LARGEST = 1e12  # river squares values, and Python raises on an overflow
MEGABYTES = 20  # a tree stops growing at this size


class StreamingParams(MemberParams):
    grace_period: int = Field(100, ge=5, le=100_000)
    """How many rows a leaf sees between two tries at a split."""
    delta: float = Field(0.01, gt=0, lt=1)
    """The accepted chance of choosing the wrong split."""
    max_depth: int = Field(20, ge=1, le=50)
    """The most splits from root to leaf."""
    max_rows: int = Field(2000, ge=1, le=100_000)
    """How many of the latest rows it starts from when it joins a running ensemble."""


class HoeffdingTreeParams(StreamingParams):
    adaptive: bool = False
    """Whether a branch is replaced when its error rises: the Hoeffding adaptive tree."""


class StreamingForestParams(StreamingParams):
    trees: int = Field(10, ge=1, le=100)
    """The number of trees."""
    resampling: float = Field(6, ge=0.1, le=20)
    """How many times a tree learns a row, on average."""


class LeveragingParams(StreamingForestParams):
    trees: int = Field(10, ge=2, le=100)
    """The number of trees."""


class PatchesParams(StreamingForestParams):
    feature_share: float = Field(0.6, gt=0, le=1)
    """The share of the features that a tree, or in `adaptive_random_forest` a leaf, may split on."""


class _Streaming(RiverMember):
    params: StreamingParams

    def fit_answering(self, table: Table, asked: Array) -> Array:
        older, latest = slice(-self.params.max_rows), slice(-self.params.max_rows, None)
        answers, unlearned = np.full((len(table), table.outputs), np.nan), np.flatnonzero(asked[older])
        answers[latest] = self._fit_latest(table.take(latest), asked[latest])
        answers[unlearned] = self.predict(table.take(unlearned))
        return answers

    def _fit_latest(self, table: Table, asked: Array) -> Array:
        self.refits = len(table) < min(SETTLED_ROWS, self.params.max_rows)
        self._centres, self._spreads = np.zeros((2, table.x.shape[1]))
        for column in table.columns[~table.categorical[table.columns]]:
            self._centres[column], self._spreads[column] = centre_and_spread(table.x[:, column].copy())
        self._columns = table.columns
        return super().fit_answering(table, asked)

    def _features(self, table: Table) -> list[dict[Any, Any]]:
        used, width = np.union1d(self._columns, table.columns), table.x.shape[1]
        centres, spreads = grown(self._centres, width)[used], grown(self._spreads, width)[used]
        with np.errstate(over="ignore"):
            x = ((table.x[:, used] - centres) / np.where(spreads > 0, spreads, 1)).clip(-LARGEST, LARGEST)
        # To river, whatever is not a number is a category. Unlike text, a tuple always hashes alike.
        columns = list(zip(used.tolist(), table.categorical[used].tolist(), strict=True))
        return [
            {
                column: (value,) if category else value
                for (column, category), value in zip(columns, row, strict=True)
                if value == value
            }
            for row in x.tolist()
        ]

    def _growth(self) -> dict[str, Any]:
        growth = self.params.model_dump(include={"grace_period", "delta", "max_depth"})
        if self.setup.task == "regression":
            from river.tree.splitter import QOSplitter

            # By default leaves hold linear models, which a wild value ruins, and search trees, which a
            # rising feature makes too deep to pickle.
            growth |= {"leaf_prediction": "mean", "splitter": QOSplitter(radius=0.1)}
        return growth | {"max_size": MEGABYTES}

    def _class(self, module: Any, name: str) -> Any:
        return getattr(module, name + ("Classifier" if self.setup.task == "classification" else "Regressor"))

    def _tree(self) -> Any:
        from river import tree

        return self._class(tree, "HoeffdingTree")(**self._growth())


class HoeffdingTree(_Streaming):
    """A tree that splits a leaf once enough rows have shown which split is best.

    Reference: Domingos and Hulten (2000), Mining high-speed data streams.
    """

    kind = "hoeffding_tree"
    Params = HoeffdingTreeParams
    params: HoeffdingTreeParams
    takes_weights = True

    def _make(self) -> Any:
        from river import tree

        if not self.params.adaptive:
            return self._tree()
        return self._class(tree, "HoeffdingAdaptiveTree")(**self._growth(), seed=self.setup.seed)


class AdaptiveRandomForest(_Streaming):
    """A forest of Hoeffding trees, each replaced when it drifts.

    Reference: Gomes et al. (2017), Adaptive random forests for evolving data stream classification.
    """

    kind = "adaptive_random_forest"
    Params = PatchesParams
    params: PatchesParams

    def _make(self) -> Any:
        from river import forest

        params = self.params
        return self._class(forest, "ARF")(
            params.trees,
            max_features=float(params.feature_share),
            lambda_value=params.resampling,
            seed=self.setup.seed,
            **self._growth(),
        )


class StreamingRandomPatches(_Streaming):
    """Hoeffding trees on random samples of the rows and features, each replaced when it drifts.

    Reference: Gomes, Read and Bifet (2019), Streaming random patches for evolving data stream classification.
    """

    kind = "streaming_random_patches"
    Params = PatchesParams
    params: PatchesParams

    def _make(self) -> Any:
        from river import ensemble

        params = self.params
        return self._class(ensemble, "SRP")(
            self._tree(),
            params.trees,
            subspace_size=float(params.feature_share),
            lam=params.resampling,
            seed=self.setup.seed,
        )


class LeveragingBagging(_Streaming):
    """Online bagging of Hoeffding trees with heavy resampling; the worst tree is replaced on drift.

    Reference: Bifet, Holmes and Pfahringer (2010), Leveraging bagging for evolving data streams.
    """

    kind = "leveraging_bagging"
    tasks = ("classification",)
    Params = LeveragingParams
    params: LeveragingParams

    def _make(self) -> Any:
        from river.ensemble import LeveragingBaggingClassifier

        params = self.params
        return LeveragingBaggingClassifier(
            self._tree(), params.trees, params.resampling, seed=self.setup.seed
        )
