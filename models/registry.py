"""Every kind of member, aggregator and policy."""

from driftline.models import aggregators, classic, members, policies
from driftline.models.foreign.open_registry import OpenRegistry

MEMBERS = OpenRegistry("member", members.KINDS + classic.KINDS)
AGGREGATORS = OpenRegistry("aggregator", aggregators.KINDS, MEMBERS)
POLICIES = OpenRegistry("policy", policies.KINDS, MEMBERS)
