"""Three members stacked under logistic regression, on two of the iris features."""

from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from driftline.models import Ensemble

X, y = load_iris(return_X_y=True)
X = X[:, 1:3]  # sepal width and petal length: with all four, every method is nearly perfect

members = [{"kind": "knn", "params": {"k": 1}}, {"kind": "random_forest"}, {"kind": "naive_bayes"}]
stacking = {"kind": "stacking", "params": {"members": members, "meta_learner": LogisticRegression()}}

for member in [*members, stacking]:
    ensemble = Ensemble("classification", [member], aggregator="mean")
    print(f"{member['kind']}: {cross_val_score(ensemble, X, y, cv=3).mean():.3f}")
print(f"online stack: {cross_val_score(Ensemble('classification', members), X, y, cv=3).mean():.3f}")
