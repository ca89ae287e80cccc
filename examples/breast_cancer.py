"""Voting on the Wisconsin breast cancer data: trees, neural networks, and a mix with a useless member."""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import cross_val_score

from driftline.models import Ensemble

X, y = load_breast_cancer(return_X_y=True)
# Trees that all try every feature would grow alike, and a vote among them would gain nothing.
tree = {"kind": "tree", "params": {"feature_share": 0.2}}
mixed = ["tree", "knn", "linear", "mlp", "random"]

ensembles = {
    "one tree": Ensemble("classification", [tree], aggregator="mode"),
    "ten trees, mode": Ensemble("classification", [tree] * 10, aggregator="mode"),
    "1 network": Ensemble("classification", ["mlp"], aggregator="mean"),
    "5 networks": Ensemble("classification", ["mlp"] * 5, aggregator="mean"),
    "10 networks": Ensemble("classification", ["mlp"] * 10, aggregator="mean"),
    "mixed with random, mode": Ensemble("classification", mixed, aggregator="mode"),
    "mixed with random, stack": Ensemble("classification", mixed),
}
for name, ensemble in ensembles.items():
    print(f"{name}: {cross_val_score(ensemble, X, y, cv=5).mean():.3f}")

weights = {member["kind"]: member["weight"] for member in ensemble.fit(X, y).members()}
print(f"weight of random in the stack: {weights['random']:.3f}")
