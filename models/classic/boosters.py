"""XGBoost and LightGBM. They need a system OpenMP, so they are extras."""

import numpy as np

from driftline.models.arrays import Array
from driftline.models.classic.batch import BatchMember
from driftline.models.classic.losses import BoostingParams, check_counts
from driftline.models.classic.trees import TreeMember


class _Booster(BatchMember):
    Params = BoostingParams
    params: BoostingParams
    one_hot = False
    knee = TreeMember.knee
    objectives: tuple[str, ...]  # for two classes, more, squared error, absolute error, Poisson, quantile

    @property
    def centred(self) -> bool:
        return self.params.loss != "poisson"

    def _objective(self, y: Array) -> dict[str, object]:
        loss, classes = self.params.loss_for(self.setup.task), len(self._prior)
        if loss == "poisson":
            check_counts(y)
        if classes > 2:
            return {"objective": self.objectives[1], "num_class": classes}
        at = {"log_loss": 0, "squared_error": 2, "absolute_error": 3, "poisson": 4, "quantile": 5}[loss]
        return {"objective": self.objectives[at]}

    def _by_class(self, said: Array) -> Array:
        said = said.astype(np.float64)
        return np.column_stack([1 - said, said]) if self.classifies and said.ndim == 1 else said

    def _least_curvature(self, rows: int) -> float:
        return min(self.params.min_leaf, rows / 10) / (4 if self.classifies else 1)


class XGBoost(_Booster):
    """Gradient-boosted trees by XGBoost. Needs the `xgboost` extra."""

    kind = "xgboost"
    extra = "xgboost"
    objectives = (
        *("binary:logistic", "multi:softprob"),
        *("reg:squarederror", "reg:absoluteerror", "count:poisson", "reg:quantileerror"),
    )

    def _fit(self, x: Array, y: Array, weight: Array) -> None:
        import xgboost

        params = self.params
        settings = self._objective(y) | {
            "max_depth": params.max_depth,
            "eta": params.learning_rate,
            "subsample": params.row_share,
            "colsample_bytree": params.feature_share,
            "lambda": params.l2,
            "min_child_weight": self._least_curvature(len(x)),
            "seed": self.setup.seed,
            "nthread": 1,
        }
        if params.loss == "quantile":
            settings["quantile_alpha"] = params.quantile
        self._booster = xgboost.train(settings, xgboost.DMatrix(x, y, weight=weight, nthread=1), params.trees)

    def _predict(self, x: Array) -> Array:
        return self._by_class(self._booster.inplace_predict(x, validate_features=False))

    def _importances(self) -> Array:
        gains = self._booster.get_score(importance_type="total_gain")
        return np.array([gains.get(f"f{at}", 0.0) for at in range(len(self._scaler))])


class LightGBM(_Booster):
    """Gradient-boosted trees by LightGBM. Needs the `lightgbm` extra."""

    kind = "lightgbm"
    extra = "lightgbm"
    objectives = ("binary", "multiclass", "l2", "l1", "poisson", "quantile")

    def _fit(self, x: Array, y: Array, weight: Array) -> None:
        import lightgbm

        params = self.params
        settings = self._objective(y) | {
            "alpha": params.quantile,
            "max_depth": params.max_depth,
            "num_leaves": 1 << params.max_depth,
            "learning_rate": params.learning_rate,
            "bagging_fraction": params.row_share if params.row_share * len(x) >= 2 else 1,
            "bagging_freq": 1,
            "feature_fraction": params.feature_share,
            "lambda_l2": params.l2,
            "min_sum_hessian_in_leaf": self._least_curvature(len(x)),
            "min_data_in_leaf": 1,
            "min_data_in_bin": 1,
            "seed": self.setup.seed,
            "num_threads": 1,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }
        self._booster = lightgbm.train(settings, lightgbm.Dataset(x, y, weight=weight), params.trees)

    def _predict(self, x: Array) -> Array:
        return self._by_class(np.asarray(self._booster.predict(x, num_threads=1)))

    def _importances(self) -> Array:
        return self._booster.feature_importance("gain")
