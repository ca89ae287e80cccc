"""Telling whether a pickled state was written by the code that is running."""

import sys
from functools import cache
from importlib.metadata import distributions, entry_points
from itertools import islice
from pathlib import Path

from xxhash import xxh3_128

# By the name under which each is imported, the names under which it is installed.
_PICKLED_LIBRARIES = {
    **{name: (name,) for name in ("numpy", "numba", "scipy", "pandas", "pydantic", "river", "lightgbm")},
    "sklearn": ("scikit-learn",),
    "xgboost": ("xgboost", "xgboost-cpu"),
}


@cache
def code_version(*more: Path) -> str:
    """A digest of `source_version` and of all `library_versions`."""
    return xxh3_128(f"{source_version(*more)} {sorted(library_versions().items())}".encode()).hexdigest()


@cache
def source_version(*more: Path) -> str:
    """A digest of this package's source, some `more` files, and Python's version."""
    digest = xxh3_128(repr(sys.version_info[:2]).encode())
    for source in [*sorted(Path(__file__).parent.rglob("*.py")), *more]:
        digest.update(source.read_bytes())
    return digest.hexdigest()


@cache
def library_versions() -> dict[str, str]:
    """The installed libraries and plug-ins whose objects a state may hold, by their top-level module."""
    versions = {
        module: found.version
        for module, names in _PICKLED_LIBRARIES.items()
        for name in names
        for found in islice(distributions(name=name), 1)
    }
    points = entry_points()
    for group in points.groups:
        if group.startswith("driftline"):
            plug_ins = points.select(group=group)
            versions |= {
                point.module.partition(".")[0]: point.dist.version for point in plug_ins if point.dist
            }
    return versions
