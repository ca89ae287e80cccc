"""Every kind of member, aggregator and policy."""

from typing import Any

from driftline.models import aggregators, classic, members, policies
from driftline.models.forecast import kinds as forecast
from driftline.models.forecast.members.lagged import Lagged
from driftline.models.foreign.open_registry import OpenRegistry
from driftline.models.kinds import Registry, Setup, Spec
from driftline.models.members.base import Member
from driftline.models.settings import Settings


class _Members(OpenRegistry):
    def build(self, spec: Spec, setup: Setup) -> Any:
        member = super().build(spec, setup)
        return Lagged(member) if setup.task == "forecast" and isinstance(member, Member) else member


MEMBERS = _Members("member", members.KINDS + classic.KINDS + forecast.MEMBERS)
AGGREGATORS = OpenRegistry("aggregator", aggregators.KINDS + forecast.AGGREGATORS, MEMBERS)
POLICIES = Registry("policy", policies.KINDS, MEMBERS)


def policies_of(settings: Settings) -> list[policies.Policy]:
    return [POLICIES.build(spec, Setup(settings.task, settings.seed)) for spec in settings.policies or []]
