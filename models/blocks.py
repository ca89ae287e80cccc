"""Blocks: the stretches of a stream after which work is done that is too costly for each row.

They are short while each row is news to the members, and then long, which halves that work.
"""

BLOCK, LONG_BLOCK = 64, 128
LONG_FROM = 4096


def block_length(row: int) -> int:
    """The length of the block that holds this row, counted from 0."""
    return BLOCK if row < LONG_FROM else LONG_BLOCK


def into_block(rows: int) -> int:
    """How many of the first `rows` lie in a block that is still open."""
    return rows % block_length(rows)


def block_room(rows: int) -> int:
    """How many more rows end the block."""
    return block_length(rows) - into_block(rows)
