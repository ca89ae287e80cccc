"""Telling whether a pickled state was written by the code that is running."""

import sys
from functools import cache
from importlib.metadata import distributions, entry_points
from pathlib import Path

from xxhash import xxh3_128

_PICKLED_LIBRARIES = ("numpy", "scipy", "pandas", "pydantic", "scikit-learn", "river", "lightgbm", "xgboost")


@cache
def code_version(*more: Path) -> str:
    """A digest of this package's source, some `more` files, and the versions of libraries and plug-ins."""
    digest = xxh3_128(repr(sys.version_info[:2]).encode())
    for source in [*sorted(Path(__file__).parent.rglob("*.py")), *more]:
        digest.update(source.read_bytes())
    installed = [found for name in _PICKLED_LIBRARIES for found in distributions(name=name)]
    points = entry_points()
    for group in points.groups:
        if group.startswith("driftline"):
            installed += [point.dist for point in points.select(group=group) if point.dist]
    digest.update(" ".join(sorted({found.version for found in installed})).encode())
    return digest.hexdigest()
