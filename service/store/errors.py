"""What goes wrong through no fault of a request."""

from driftline.models.errors import DriftlineError


class CannotOpen(DriftlineError):
    """The database or cluster cannot be used as it is set up, so there is no point in starting."""


class Unavailable(DriftlineError):
    """A fault that should pass. The request may be sent again, which is safe if its rows have ids."""

    retry_after_s = 1


class Overloaded(Unavailable):
    """Too many requests are waiting for one ensemble. Nothing of this one was taken."""


class SetAside(Unavailable):
    """An entry of the ensemble's log cannot be learned. The message names it."""

    retry_after_s = 60


class Unreadable(Unavailable):
    """The stored bytes of a log entry are damaged."""

    retry_after_s = 60
