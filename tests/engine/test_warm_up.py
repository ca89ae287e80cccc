"""No request waits for a kernel to be compiled or loaded."""

import subprocess
import sys

SCRIPT = """
import gc
import numpy as np
from numba.core.dispatcher import Dispatcher
from driftline.models import Ensemble
from driftline.service.engine.warm_up import warm_up
from tests.engine.driver import Driver, Query, labels, plane

def kernels():
    found = [each for each in gc.get_objects() if Dispatcher in type(each).__mro__]
    return {(each.__name__, str(types)) for each in found for types in each.signatures}

engine = Driver(sys.argv[1])
before = kernels()
timed = [row | {"ts": 1_700_000_000 + 3600 * at} for at, row in enumerate(plane(1300))]
numbers = [row | {"y": float(np.sin(at / 4) + row["x"]["a"] * (at > 900))} for at, row in enumerate(timed)]
streams = {
    "plain": plane(1300),
    "classes": [row | {"y": at % 3, "series": at % 2} for at, row in enumerate(timed)],
    "numbers": numbers,
    "series": [{"ts": row["ts"], "y": row["y"]} for row in numbers],
}
for name, rows in streams.items():
    levels = (90.0,) if name in ("numbers", "series") else ()
    engine.observe(name, rows[:1], task={"classes": "classification", "numbers": "regression"}.get(name))
    engine.observe(name, rows[1:-10], predictions=True)
    late = [row | {"id": at} for at, row in enumerate(rows[-10:])]
    engine.predict(name, late[:1], levels=levels, explain=True)
    engine.predict(name, late)
    engine.observe(name, labels(late))
engine.run(engine.engine.predict("series", Query(horizon=200, levels=(80.0,))))
engine.close()
x = np.random.default_rng(0).normal(size=(40, 200))
Ensemble("forecast").fit(x[:, :1], x[:, 1]).importances()
kinds = ["linear", "knn", "tree", "gradient_boosting"]
Ensemble("regression", kinds, aggregator="weighted").fit(x, x[:, 0]).predict(x)
print(len(before) > 0, sorted({name for name, _ in kernels() - before}))
"""


def test_the_warm_up_loads_the_kernels_of_the_default_recipes_and_of_table_members(sqlite_url, pytestconfig):
    command = [sys.executable, "-c", f"import sys{SCRIPT}", sqlite_url]
    assert subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True).strip() == "True []"
