"""Text as categories and class labels: which words mean "no value", and which are one word spelled twice."""

import re
import unicodedata
from collections.abc import Collection

import polars as pl

from driftline.service.files.table import Table, listing, quoted

_NO_TEXT = {"N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "null", "NULL", "\\N"}
_MEASURE = r"^\p{Sc}?-?(\d*[.,]\d+ ?|\d+ )[\p{L}°/%]{0,6}$"


def tidied(cells: pl.Series) -> pl.Series:
    """Accents and spaces in the form in which keyboards type them."""
    if not cells.count() or cells.str.join().item().isascii():
        return cells
    return cells.str.normalize("NFC").str.replace_all("[\u00a0\u202f]", " ")


def read_words(
    table: Table, name: str, cells: pl.Series, classes: Collection[str] | None, notes: list[str]
) -> pl.Series:
    """The cells less the marks that programs write for "no value". `classes` is given for labels.

    Doubt about a category is a note. Doubt about a label is a refusal, as it would make a class for good.
    """
    known = list(classes or ())
    known += [spell(flag) for flag in ("true", "false") if flag in known for spell in (str.upper, str.title)]
    distinct = set(cells.unique().to_list()) - {None, *known}
    marks = sorted(distinct & _NO_TEXT)
    if "NA" in distinct:
        # Among codes such as DE and EMEA, NA is Namibia or North America.
        others = [*known, *distinct - {"NA", *marks}]
        if 2 * sum(bool(re.fullmatch("[A-Z]{2,5}", word)) for word in others) < len(others):
            marks.append("NA")
        elif classes is not None and not all(re.fullmatch("[A-Z]{2}", word) for word in others):
            table.refuse(
                name, cells == "NA", f"may be a class or no label: set `text={name}` or `missing=NA`"
            )
    if marks:
        notes.append(
            f"In the column {quoted(name)}, {listing(marks)} was read as missing; `text={name}` keeps it."
        )
        cells = cells.set(cells.is_in(marks).fill_null(False), None)
    if classes is None:
        mention_twins(name, cells, notes)
    elif twins := _twins(cells, known):
        cause = f"would be another class than {quoted(twins[1])}: spell them alike"
        table.refuse(name, cells == twins[0], f"{cause}, or set `text={name}` if they differ")
    return cells


def mention_twins(name: str, cells: pl.Series, notes: list[str]) -> None:
    if twins := _twins(cells, []):
        notes.append(
            f"In the column {quoted(name)}, {' and '.join(map(quoted, twins))} count as different values."
        )


def mention_numbers(name: str, cells: pl.Series, notes: list[str]) -> None:
    """Text such as `12 kg`, or a quoted `1.5` in a typed file, is a category, which few would intend."""
    distinct = [word for word in dict.fromkeys(cells.head(200).to_list()) if word is not None]
    if len(distinct) > 10 and 2 * pl.Series(distinct).str.contains(_MEASURE).sum() > len(distinct):
        notes.append(f"The column {quoted(name)} holds text such as {quoted(distinct[0])}, so not numbers.")


def _twins(cells: pl.Series, known: list[str]) -> tuple[str, str] | None:
    """The first word that is another spelling of a known or an earlier one, and that one."""

    def key(word: str) -> str:
        return unicodedata.normalize("NFKC", word).lower().rstrip(".")

    new = set(cells.unique().to_list()) - {None, *known}
    spellings = {key(word): word for word in reversed(known)}
    if len({*map(key, new)} - spellings.keys()) == len(new):
        return None
    words = (word for word in cells.unique(maintain_order=True) if word in new)
    return next((word, like) for word in words if (like := spellings.setdefault(key(word), word)) != word)
