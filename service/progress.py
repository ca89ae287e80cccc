"""How long work tells its caller how far it has come."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]  # the stage, how much of it is done, and out of how much


def quiet(stage: str, done: int, total: int | None) -> None:
    """The report for a caller who wants none."""
