"""A decision tree and a random forest, grown by scikit-learn."""

from typing import Any

import numpy as np
from pydantic import Field

from driftline.models.arrays import Array
from driftline.models.classic.batch import BatchMember, out_of_bag_score
from driftline.models.classic.flat_trees import FlatTrees
from driftline.models.members.base import MemberParams, Table

LEAF_CELLS = 8_000_000  # leaves times classes over all trees; growth stops there, to bound memory


class TreeParams(MemberParams):
    max_depth: int = Field(64, ge=1, le=256)
    """The most splits between the root and a leaf."""
    min_leaf: int | None = Field(None, ge=1, le=10_000)
    """The fewest rows in a leaf. By default 1 for classes, and up to 5 for numbers."""
    feature_share: float = Field(1, gt=0, le=1)
    """The share of the features that is tried at each split."""


class RandomForestParams(TreeParams):
    trees: int = Field(100, ge=1, le=2000)
    """The number of trees."""
    feature_share: float | None = Field(None, gt=0, le=1)  # type: ignore[assignment]
    """The share of the features tried at each split. By default their square root, or for numbers a third."""
    row_share: float = Field(1, gt=0, le=1)
    """The size of each tree's bootstrap sample, as a share of the rows."""


class TreeMember(BatchMember):
    """A member whose fit ends in scikit-learn's trees. It keeps them flat."""

    one_hot = False
    knee = 1e6  # only the order of values matters to a tree, and a low knee would merge large ones

    def _growth(self, rows: int, trees: int) -> dict[str, Any]:
        params = self.params
        most_leaves = max(LEAF_CELLS // (trees * len(self._prior)), 8)
        return {
            "max_depth": params.max_depth,
            "min_samples_leaf": params.min_leaf or (1 if self.classifies else min(1 + rows // 20, 5)),
            "min_weight_fraction_leaf": 0.1 / rows,  # or rows that hardly count would get leaves of their own
            "max_leaf_nodes": most_leaves if rows > most_leaves else None,
            "random_state": self.setup.seed,
        }

    def _tree(self, rows: int, trees: int, **more: Any) -> Any:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        tree = DecisionTreeClassifier if self.classifies else DecisionTreeRegressor
        return tree(**self._growth(rows, trees), **more)

    def _keep(self, estimators: list[Any], shares: Array) -> None:
        self._trees, self._count, self._shares = FlatTrees(estimators), len(estimators), shares

    def _predict(self, x: Array) -> Array:
        return self._trees.total(x) / self._count

    def _importances(self) -> Array:
        return self._shares


class Tree(TreeMember):
    """A decision tree (CART), with feature importances."""

    kind = "tree"
    Params = TreeParams
    params: TreeParams

    def _fit(self, x: Array, y: Array, weight: Array) -> None:
        tree = self._tree(len(x), 1, max_features=float(self.params.feature_share)).fit(x, y, weight)
        self._keep([tree], tree.feature_importances_)


class RandomForest(TreeMember):
    """Trees on bootstrap samples that try some of the features at each split, with an out-of-bag score.

    Reference: Breiman (2001), Random forests.
    """

    kind = "random_forest"
    Params = RandomForestParams
    params: RandomForestParams
    _score: float | None = None
    _out_of_bag: Array | None = None

    def fit(self, table: Table) -> None:
        super().fit(table)
        self._out_of_bag = None  # too large to keep

    def fit_answering(self, table: Table, asked: Array) -> Array:
        """Implements `table.training.OnePass`, for rows that all have a weight."""
        super().fit(table)
        said, self._out_of_bag = self._out_of_bag, None
        return self.predict(table) if said is None else self._in_terms_of(table, said)

    def details(self) -> dict[str, Any]:
        return {"out_of_bag_score": self._score}

    def _fit(self, x: Array, y: Array, weight: Array) -> None:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        params = self.params
        forest = (RandomForestClassifier if self.classifies else RandomForestRegressor)(
            params.trees,
            max_features=params.feature_share or ("sqrt" if self.classifies else 1 / 3),
            max_samples=max(round(params.row_share * len(x)), 1),
            **self._growth(len(x), params.trees),
        ).fit(x, y, None if (weight == 1).all() else weight)
        self._keep(forest.estimators_, forest.feature_importances_)
        total, count = np.zeros((len(x), len(self._prior))), np.zeros((len(x), 1))
        for leaves, sample in zip(self._trees.leaves(x).T, forest.estimators_samples_, strict=True):
            unseen = np.bincount(sample, minlength=len(x)) == 0
            total[unseen] += self._trees.values[leaves[unseen]]
            count[unseen] += 1
        self._score = out_of_bag_score(total, count, y, weight, self.setup.task)
        self._out_of_bag = total / np.where(count > 0, count, np.nan)
