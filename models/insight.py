"""What a member tells about itself. It may be a user's code, whose fault here must break no reply."""

import logging
from typing import Any

import msgspec
import numpy as np

from driftline.models.arrays import Array
from driftline.models.fits import describe
from driftline.models.roster import Seat

log = logging.getLogger("driftline")


def details_of(seat: Seat) -> dict[str, Any]:
    """Its `details` as JSON values, or the `failure` that came instead."""
    try:
        details = dict(seat.model.details()) if seat.status == "active" else {}
        return msgspec.to_builtins(details, str_keys=True, enc_hook=lambda array: array.tolist())
    except Exception as error:
        return {"failure": describe(error)}


def shares_of(seat: Seat, columns: Array) -> dict[int, float]:
    """Its `importances` for the columns of its fit, as shares of one. Empty if it cannot tell."""
    try:
        if (told := seat.model.importances()) is None:
            return {}
        gains = np.maximum(np.asarray_chkfinite(told, np.float64).reshape(len(columns)), 0)
    except Exception as error:
        log.warning("The member %s (%s) gave no importances: %s", seat.id, seat.spec.kind, describe(error))
        return {}
    return dict(zip(columns.tolist(), (gains / gains.sum()).tolist(), strict=True)) if gains.any() else {}
