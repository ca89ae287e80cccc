"""What a table's columns and codes stand for."""

from typing import Any

from driftline.models.rows import Label


class Legend:
    """The names of the columns that a user would know, and the labels of the classes. It only grows."""

    def __init__(self) -> None:
        self.names: dict[int, str] = {}
        self.classes: list[Label] = []
        self._codes: dict[int, dict[Any, Any]] = {}
        self._texts: dict[int, tuple[int, dict[float, str]]] = {}

    def add(self, column: int, name: str, codes: dict[Any, Any] | None = None) -> None:
        """`codes` is the encoder's own mapping from a category's texts, which it goes on filling."""
        self.names[column] = name
        if codes is not None:
            self._codes[column] = codes

    def texts(self, column: int) -> dict[float, str] | None:
        """A category's texts by code, or None for any other column."""
        if (codes := self._codes.get(column)) is None:
            return None
        size, texts = self._texts.get(column, (0, {}))
        if size != len(codes):
            texts = {code: str(text) for text, code in codes.copy().items() if text is not None}
            self._texts[column] = len(texts) + 1, texts
        return texts
