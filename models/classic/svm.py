"""Support vector machines."""

import warnings
from typing import Literal

import numpy as np
from pydantic import Field

from driftline.models.arrays import Array
from driftline.models.classic.batch import BatchMember, softmax
from driftline.models.members.base import MemberParams, Table

STEPS_PER_ROW = 100  # the solver may not converge for a large penalty, and a fit must end


class SvmParams(MemberParams):
    kernel: Literal["rbf", "linear", "poly"] = "rbf"
    """How the likeness of two rows is measured."""
    c: float = Field(1, ge=1e-6, le=1e6)
    """The penalty on rows that violate the margin. Less is smoother."""
    gamma: float | None = Field(None, ge=1e-9, le=1000)
    """The kernel's coefficient, on scaled features. By default one over their total variance."""
    degree: int = Field(3, ge=2, le=5)
    """The degree of the `poly` kernel."""
    epsilon: float = Field(0.1, ge=0, le=10)
    """For numbers, the error that costs nothing, as a share of the target's typical deviation."""
    max_rows: int = Field(4000, ge=2, le=50_000)
    """How many of the latest training rows are used. The cost of a fit grows with its square."""


class Svm(BatchMember):
    """A support vector machine on scaled features. Probabilities follow the margin and are not calibrated."""

    kind = "svm"
    Params = SvmParams
    params: SvmParams
    harmonics = True

    def _training_rows(self, table: Table) -> Table:
        return table.take(slice(-self.params.max_rows, None))

    def _fit(self, x: Array, y: Array, weight: Array) -> None:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.svm import SVC, SVR

        params = self.params
        shared = {"kernel": params.kernel, "C": params.c, "gamma": params.gamma or "scale"}
        shared |= {"degree": params.degree, "coef0": 1, "max_iter": STEPS_PER_ROW * max(len(x), 100)}
        self._machine = (
            SVC(**shared, random_state=self.setup.seed)
            if self.classifies
            else SVR(**shared, epsilon=params.epsilon)
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self._machine.fit(x, y, sample_weight=weight)

    def _predict(self, x: Array) -> Array:
        if not self.classifies:
            return self._machine.predict(x)
        margins = self._machine.decision_function(x)
        return softmax(np.column_stack([-margins, margins]) * 1.5 if margins.ndim == 1 else 3 * margins)
