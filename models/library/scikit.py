"""What scikit-learn asks of an estimator, beside `fit` and `predict`."""

import copy
from dataclasses import replace
from typing import Any, Self

from driftline.models.arrays import Array
from driftline.models.library import outputs
from driftline.models.library.answering import Answering
from driftline.models.library.inputs import loose_rows
from driftline.models.library.journal import Entry


class ScikitEstimator(Answering):
    """Not a `BaseEstimator`, which takes no `**settings` and would make every user import scikit-learn."""

    _params: dict[str, Any]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return dict(self._params)

    def set_params(self, **params: Any) -> Self:
        """Start afresh with these settings. Those from `add_member` stay, unless `members` is set."""
        changed = copy.copy(self)
        changed._params = self._params | params
        changed._restart([] if "members" in params else self._session.journal.membership())
        self._params, self._session, self.__class__ = changed._params, changed._session, type(changed)
        return self

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, ts: Any = None, series: Any = None
    ) -> float:
        """Accuracy for classes, R² for numbers."""
        from sklearn.metrics import accuracy_score, r2_score

        metric = accuracy_score if self._params["task"] == "classification" else r2_score
        rows = loose_rows(X, self._session.names, y=y, weight=sample_weight, ts=ts, series=series)
        said = self._answer(replace(rows, y=None, weight=None))
        return float(metric(rows.y, outputs.values(said, said.point), sample_weight=rows.weight))

    @property
    def classes_(self) -> Array:
        classes = self._session.live.learner.classes
        if not classes:
            raise AttributeError("Only a trained classifier has classes_.")
        return outputs.label_array(classes)[outputs.class_order(classes)]

    @property
    def n_features_in_(self) -> int:
        if not self._session.names:
            raise AttributeError("Only an ensemble that has seen features has n_features_in_.")
        return len(self._session.names)

    def __sklearn_clone__(self) -> Self:
        return copy.copy(self).set_params()

    def __sklearn_is_fitted__(self) -> bool:
        return bool(self._session.live.membership.roster.active())

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        classifies = self._params["task"] == "classification"
        return Tags(
            "classifier" if classifies else "regressor",
            TargetTags(required=True),
            classifier_tags=ClassifierTags() if classifies else None,
            regressor_tags=None if classifies else RegressorTags(),
            input_tags=InputTags(allow_nan=True, string=True, categorical=True, dict=True),
        )

    def _restart(self, membership: list[Entry]) -> None:
        raise NotImplementedError
