"""Policies decide when members are added, retrained and removed."""

from driftline.models.policies.add_per_chunk import AddPerChunk
from driftline.models.policies.base import Policy
from driftline.models.policies.on_drift import OnDrift
from driftline.models.policies.retrain import Retrain

KINDS: list[type[Policy]] = [AddPerChunk, OnDrift, Retrain]
