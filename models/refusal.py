"""pydantic's errors as the one sentence that a user is shown."""

from pydantic import ValidationError

from driftline.models.errors import InvalidInput


def refusal(where: str, error: ValidationError, *within: str) -> InvalidInput:
    """Names the first fault. `within` are the keys that lead to what was validated."""
    first = error.errors()[0]
    # pydantic names each branch of a union, such as `constrained-int`, as if it were a field.
    path = [str(part)[:80] for part in (*within, *first["loc"]) if not str(part).startswith("constrained-")]
    field = f", {'.'.join(path)}" if path else ""
    return InvalidInput(f"In {where}{field}: {first['msg'].removeprefix('Value error, ').removesuffix('.')}.")
