"""Voting, bagging and boosting on the wine data: accuracy by five-fold cross-validation."""

from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score

from driftline.models import Ensemble

X, y = load_wine(return_X_y=True, as_frame=True)

methods = {
    "hard voting": (["linear", "tree", "svm"], "mode"),
    "soft voting": (["linear", "tree", "svm"], "mean"),
    "random forest": (["random_forest"], "mean"),
    "adaboost": (["adaboost"], "mean"),
    "gradient boosting": (["gradient_boosting"], "mean"),
}
for name, (members, aggregator) in methods.items():
    ensemble = Ensemble("classification", members, aggregator=aggregator)
    print(f"{name}: {cross_val_score(ensemble, X, y, cv=5).mean():.3f}")

bagging = Ensemble("classification", [], aggregator="mean")
bagging.add_member("bagging", member="tree", copies=100)
[member] = bagging.fit(X, y).members()
print(f"bagging, out of bag: {member['details']['out_of_bag_score']:.3f}")
feature, share = next(iter(bagging.importances().items()))
print(f"importance of {feature}: {share:.3f}")
