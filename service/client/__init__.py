"""A client for a running service: `from driftline.service import Client`."""

from driftline.service.client.client import Client
from driftline.service.client.replies import Member, Receipt
from driftline.service.client.transport import Refused, ServiceError, Unreachable

__all__ = ["Client", "Member", "Receipt", "Refused", "ServiceError", "Unreachable"]
