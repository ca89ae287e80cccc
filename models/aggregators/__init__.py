"""Aggregators for classes and numbers."""

from driftline.models.aggregators.plain import Mean, Median, Mode
from driftline.models.aggregators.stack import Stack
from driftline.models.kinds import Kind

KINDS: list[type[Kind]] = [Mean, Median, Mode, Stack]
