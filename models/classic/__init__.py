"""The classic methods as members. Each imports scikit-learn or river only when it is first fitted."""

from driftline.models.classic.adaboost import AdaBoost
from driftline.models.classic.bagging import Bagging
from driftline.models.classic.boosters import LightGBM, XGBoost
from driftline.models.classic.gradient_boosting import GradientBoosting
from driftline.models.classic.knn import Knn
from driftline.models.classic.naive_bayes import NaiveBayes
from driftline.models.classic.nested import Nested
from driftline.models.classic.stacking import Stacking
from driftline.models.classic.streaming import (
    AdaptiveRandomForest,
    HoeffdingTree,
    LeveragingBagging,
    StreamingRandomPatches,
)
from driftline.models.classic.svm import Svm
from driftline.models.classic.trees import RandomForest, Tree
from driftline.models.kinds import Kind

KINDS: list[type[Kind]] = [
    AdaBoost,
    AdaptiveRandomForest,
    Bagging,
    GradientBoosting,
    HoeffdingTree,
    Knn,
    LeveragingBagging,
    LightGBM,
    NaiveBayes,
    Nested,
    RandomForest,
    Stacking,
    StreamingRandomPatches,
    Svm,
    Tree,
    XGBoost,
]
