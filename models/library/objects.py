"""JSON that may hold a user's objects, which are pickled beside it."""

import io
import json
import pickle
from typing import Any

import numpy as np

from driftline.models.library.journal import Entry
from driftline.models.library.scikit import ScikitEstimator

PLACE = "$object"


def dumps(value: Any) -> tuple[str, bytes | None]:
    """The JSON, with the place of each object, and their pickle if there are any."""
    objects: list[Any] = []

    def placed(other: Any) -> Any:
        if isinstance(other, np.generic | np.ndarray):
            return other.tolist()
        objects.append(other)
        return {PLACE: len(objects) - 1}

    text = json.dumps(value, default=placed)
    _Pickler(file := io.BytesIO()).dump(objects)
    return text, file.getvalue() if objects else None


def loads(text: bytes, pickled: bytes) -> Any:
    objects = _Unpickler(io.BytesIO(pickled)).load()

    def restored(value: dict[str, Any]) -> Any:
        return objects[value[PLACE]] if type(value.get(PLACE)) is int else value

    return json.loads(text, object_hook=restored)


class _Pickler(pickle.Pickler):
    """An `Ensemble` that is a member, or part of one, is stored as the calls that make it untrained.

    Its own pickle would hold classes that a later release may lack.
    """

    def persistent_id(self, value: Any) -> Any:
        if not isinstance(value, ScikitEstimator):
            return None
        calls = [(entry.action, entry.arguments) for entry in value._session.journal.membership()]
        return value.get_params(), calls


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, stored: Any) -> Any:
        from driftline.models.ensemble import Ensemble  # it saves through this module

        params, calls = stored
        ensemble = Ensemble(**params)
        ensemble._restart([Entry(*call) for call in calls])
        return ensemble
