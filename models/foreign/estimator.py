"""A scikit-learn estimator, or any object with `fit` and `predict`, as a member."""

import inspect
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from driftline.models.arrays import Array
from driftline.models.classic.batch import weighed
from driftline.models.fits import describe
from driftline.models.foreign.naming import Naming
from driftline.models.kinds import Setup
from driftline.models.members.base import Member, MemberParams, Table

ONE_HOT = 64


class Estimator(Member):
    """Trains a copy of `prototype` at each fit, on the user's own labels and unscaled features.

    A pipeline prepares its own inputs, so it gets them untouched, and by name where they have names.
    Any other gets numbers only: categories one-hot, and gaps filled unless it says that it takes NaN.
    """

    def __init__(self, prototype: Any, setup: Setup, order: Sequence[str] = ()) -> None:
        super().__init__(MemberParams(), setup)
        self._prototype, self._order = prototype, order

    def fit(self, table: Table) -> None:
        from sklearn.base import clone
        from sklearn.pipeline import Pipeline

        table, classifies = weighed(table), self.setup.task == "classification"
        self._naming = naming = Naming(table, self._order)
        self._fitted_columns = table.columns
        self._seen = np.unique(table.y).astype(np.intp) if classifies else np.empty(0, np.intp)
        if len(self._seen) == 1:
            return  # most estimators refuse a single class
        self._model = model = clone(self._prototype, safe=False)
        settings = model.get_params() if hasattr(model, "get_params") else {}
        # A fit must be repeatable, and two members made from one estimator should differ.
        unseeded = [
            name for name, value in settings.items() if name.endswith("random_state") and value is None
        ]
        if unseeded:
            model.set_params(**dict.fromkeys(unseeded, self.setup.seed))
        self._untouched = any(isinstance(part, Pipeline) for part in [model, *settings.values()])
        takes_nan = hasattr(model, "__sklearn_tags__") and model.__sklearn_tags__().input_tags.allow_nan
        self._plan = [_plan(table.x[:, at], table.categorical[at], takes_nan) for at in naming.columns]
        weights = {}
        if np.ptp(table.weight) and "sample_weight" in inspect.signature(model.fit).parameters:
            weights = {"sample_weight": table.weight}
        elif np.ptp(table.weight):
            chances, random = table.weight / table.weight.sum(), np.random.default_rng(self.setup.seed)
            table = table.take(np.sort(random.choice(len(table), len(table), p=chances)))
        y = np.array(naming.labels)[table.y.astype(np.intp)] if classifies else table.y.copy()
        model.fit(self._inputs(table), y, **weights)
        self._answer(table.take(slice(2)))  # a fault here would otherwise pass for abstaining

    def predict(self, table: Table) -> Array:
        try:
            return self._answer(table)
        except Exception as error:
            # The ensemble goes on without this answer, and its user should hear why.
            warnings.warn(f"{type(self._prototype).__name__} gave no answer: {describe(error)}", stacklevel=1)
            raise

    def _answer(self, table: Table) -> Array:
        if self.setup.task != "classification":
            return np.asarray(self._model.predict(self._inputs(table)), np.float64).reshape(len(table), 1)
        answers, code = np.zeros((len(table), table.outputs)), self._naming.code
        if len(self._seen) == 1:
            answers[:, self._seen] = 1
        elif hasattr(self._model, "predict_proba"):
            labels = getattr(self._model, "classes_", sorted(self._naming.labels[at] for at in self._seen))
            answers[:, [code(label) for label in labels]] = self._model.predict_proba(self._inputs(table))
        else:
            labels = np.asarray(self._model.predict(self._inputs(table))).reshape(len(table)).tolist()
            answers[np.arange(len(table)), [code(label) for label in labels]] = 1
        return answers

    def importances(self) -> Array | None:
        shares = None if len(self._seen) == 1 else getattr(self._model, "feature_importances_", None)
        if shares is None or self._untouched or not self._plan:
            return None
        columns = np.repeat(self._naming.columns, [np.size(step) for step in self._plan])
        return np.bincount(columns, shares, self._fitted_columns.max() + 1)[self._fitted_columns]

    def _inputs(self, table: Table) -> Any:
        naming = self._naming
        if self._untouched and naming.positional:
            return table.x[:, naming.columns]
        if self._untouched:
            import pandas as pd

            # Typed by the table, or a category that is missing from every row would pass for numbers.
            types = np.where(table.categorical[naming.columns], "object", "float64").tolist()
            columns = zip(naming.names, naming.values(table), types, strict=True)
            return pd.DataFrame({name: pd.Series(values, dtype=kind) for name, values, kind in columns})
        parts = [
            np.equal.outer(values, step) if np.ndim(step) else np.where(np.isnan(values), step, values)
            for values, step in zip(table.x.T[naming.columns], self._plan, strict=True)
        ]
        return np.column_stack(parts or [np.zeros(len(table))]).astype(np.float64, copy=False)


def _plan(values: Array, category: bool, takes_nan: bool) -> Array | float:
    """The codes to spread one-hot, or the number that fills a gap."""
    known = values[~np.isnan(values)]
    if category:
        codes, counts = np.unique(known, return_counts=True)
        return np.sort(codes[np.argsort(-counts, kind="stable")[:ONE_HOT]])
    return np.nan if takes_nan else float(np.median(known)) if len(known) else 0.0
