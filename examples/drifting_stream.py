"""A boundary that turns slowly. Each row is predicted before it is learned; the figure is the accuracy."""

import numpy as np

from driftline.models import Ensemble

ROWS, CHUNK = 6000, 300
X = np.random.default_rng(0).normal(size=(ROWS, 2))
angle = np.linspace(0, np.pi, ROWS)
y = X[:, 0] * np.cos(angle) + X[:, 1] * np.sin(angle) > 0

per_chunk = {"kind": "add_per_chunk", "params": {"member": "tree", "chunk_size": CHUNK, "max_members": 5}}
retrain = {"kind": "retrain", "params": {"every": CHUNK}}

answers = {
    "a tree per chunk": Ensemble("classification", policies=[per_chunk]).learn(X, y),
    "a tree retrained on all rows": Ensemble(
        "classification", ["tree"], policies=[retrain], aggregator="mean"
    ).learn(X, y),
    "a tree trained once": Ensemble("classification", ["tree"]).fit(X[:CHUNK], y[:CHUNK]).predict(X),
    "the default recipe": Ensemble("classification").learn(X, y),
}
for name, said in answers.items():
    print(f"{name}: {np.mean(said[2 * CHUNK :] == y[2 * CHUNK :]):.3f}")
