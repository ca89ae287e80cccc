"""AdaBoost, grown by scikit-learn."""

from typing import Literal

import numpy as np
from pydantic import Field

from driftline.models.arrays import Array
from driftline.models.classic.batch import softmax
from driftline.models.classic.trees import TreeMember
from driftline.models.members.base import MemberParams


class AdaBoostParams(MemberParams):
    trees: int = Field(50, ge=1, le=2000)
    """The most trees. It stops sooner at one that is perfect or no better than chance."""
    max_depth: int = Field(3, ge=1, le=16)
    """The most splits between the root and a leaf; 1 makes stumps."""
    min_leaf: int = Field(1, ge=1, le=10_000)
    """The fewest rows in a leaf."""
    learning_rate: float = Field(1, ge=0.001, le=2)
    """The factor on each tree's weight."""
    loss: Literal["linear", "square", "exponential"] = "linear"
    """For numbers, how a row's error raises its weight."""


class AdaBoost(TreeMember):
    """Small trees in turn, each weighted toward the rows that the ones before got wrong.

    References: Zhu et al. (2009), Multi-class AdaBoost. Drucker (1997), Improving regressors using boosting.
    """

    kind = "adaboost"
    Params = AdaBoostParams
    params: AdaBoostParams

    def _fit(self, x: Array, y: Array, weight: Array) -> None:
        from sklearn.ensemble import AdaBoostClassifier, AdaBoostRegressor

        params, tree = self.params, self._tree(len(x), self.params.trees)
        if self.classifies and tree.fit(x, y, weight).score(x, y, weight) <= 1 / len(self._prior) + 1e-9:
            self._trivial = True  # scikit-learn raises if the first tree is no better than chance
            return
        shared = {"n_estimators": params.trees, "learning_rate": params.learning_rate}
        shared |= {"estimator": tree, "random_state": self.setup.seed}
        booster = (
            AdaBoostClassifier(**shared) if self.classifies else AdaBoostRegressor(**shared, loss=params.loss)
        )
        trees = booster.fit(x, y, weight).estimators_
        self._say = np.maximum(booster.estimator_weights_[: len(trees)], 1e-12)
        self._keep(trees, self._say @ np.array([tree.feature_importances_ for tree in trees]))
        if self.classifies:
            values = self._trees.values
            votes = np.arange(values.shape[1]) == values.argmax(axis=1)[:, None]
            # A lone tree is a perfect one, whose weight scikit-learn sets to a mere 1.
            say = self._say if len(trees) > 1 else np.maximum(self._say, np.log(len(x)))
            self._trees.values = votes * np.repeat(say, [tree.get_n_leaves() for tree in trees])[:, None]

    def _predict(self, x: Array) -> Array:
        if self.classifies:
            return softmax(self._trees.total(x))
        said = self._trees.values[self._trees.leaves(x), 0]
        order = said.argsort(axis=1)
        passed = self._say[order].cumsum(axis=1)
        rows = np.arange(len(x))
        return said[rows, order[rows, (passed >= passed[:, -1:] / 2).argmax(axis=1)]]
