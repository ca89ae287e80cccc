"""What driftline raises on purpose. Each message is a sentence that can be shown to a user."""


class DriftlineError(Exception):
    """The base of every deliberate error."""


class InvalidInput(DriftlineError, ValueError):
    """A row, setting or question that cannot be meant."""


class LimitExceeded(InvalidInput):
    """Input past a stated limit."""


class NotFound(DriftlineError, LookupError):
    """No ensemble, member, series or batch has that name."""


class Conflict(DriftlineError):
    """The request is well formed, but the ensemble's state does not allow it."""
