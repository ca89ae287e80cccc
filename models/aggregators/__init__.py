"""Aggregators for classes and numbers."""

from driftline.models.aggregators.dynamic import Dynamic
from driftline.models.aggregators.meta import Meta
from driftline.models.aggregators.plain import Mean, Median, Mode
from driftline.models.aggregators.stack import Stack
from driftline.models.aggregators.weighted import Weighted
from driftline.models.kinds import Kind

KINDS: list[type[Kind]] = [Dynamic, Mean, Median, Meta, Mode, Stack, Weighted]
