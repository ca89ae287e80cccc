"""Every kind of member, aggregator and policy."""

from driftline.models import aggregators, classic, members, policies
from driftline.models.kinds import Registry

MEMBERS = Registry("member", members.KINDS + classic.KINDS)
AGGREGATORS = Registry("aggregator", aggregators.KINDS, MEMBERS)
POLICIES = Registry("policy", policies.KINDS, MEMBERS)
