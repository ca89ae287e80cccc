"""Everything but rows that alters an ensemble. The service logs these, so they are plain data."""

from typing import Any

import msgspec

from driftline.models.spans import Span


class _Change(msgspec.Struct, frozen=True, tag_field="change"):
    pass


class AddMember(_Change, frozen=True, tag="add_member"):
    """Start to train a new member. It has a say from its fit's `GoLive`."""

    member: Any  # a Spec, or one as a dict
    span: Span = Span()


class RetrainMember(_Change, frozen=True, tag="retrain_member"):
    """Start to train a member afresh. Its old state serves until the fit's `GoLive`."""

    id: str
    span: Span = Span()


class GoLive(_Change, frozen=True, tag="go_live"):
    """Put in place a fit that an admin asked for. When it ends depends on timing, so it is logged."""

    fit: str


class RemoveMember(_Change, frozen=True, tag="remove_member"):
    id: str


class Configure(_Change, frozen=True, tag="configure"):
    """New values for some of `settings.CHANGEABLE`."""

    settings: dict[str, Any]


class RemoveSeries(_Change, frozen=True, tag="remove_series"):
    series: str


Change = AddMember | RetrainMember | GoLive | RemoveMember | Configure | RemoveSeries
