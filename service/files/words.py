"""Text as categories and class labels: which words mean "no value", and which are one word spelled twice."""

from collections.abc import Collection

import polars as pl

from driftline.service.files.table import Table, listing, quoted

_NO_TEXT = ["N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "null", "NULL", "\\N"]
_MEASURE = r"^\p{Sc}?-?(\d*[.,]\d+ ?|\d+ )[\p{L}°/%]{0,6}$"


def tidied(cells: pl.Series) -> pl.Series:
    """Accents and spaces in the form in which keyboards type them."""
    if cells.str.len_bytes().sum() == cells.str.len_chars().sum():
        return cells
    return cells.str.normalize("NFC").str.replace_all("[\u00a0\u202f]", " ")


def read_words(
    table: Table, name: str, cells: pl.Series, classes: Collection[str] | None, notes: dict[str, None]
) -> pl.Series:
    """The cells less the marks that programs write for "no value". `classes` is given for labels.

    Doubt about a category is a note. Doubt about a label is a refusal, as it would make a class for good.
    """
    known = list(classes or ())
    known += [spell(flag) for flag in ("true", "false") if flag in known for spell in (str.upper, str.title)]
    distinct = cells.unique(maintain_order=True).drop_nulls()
    marks = [mark for mark in distinct.filter(distinct.is_in(_NO_TEXT)) if mark not in known]
    if "NA" in distinct and "NA" not in known:
        # Among codes such as DE and EMEA, NA is Namibia or North America.
        others = pl.Series(
            [*known, *(word for word in distinct.head(300) if word not in ["NA", *marks])], dtype=pl.String
        )
        if 2 * others.str.contains("^[A-Z]{2,5}$").sum() < len(others):
            marks.append("NA")
        elif classes is not None and not others.str.contains("^[A-Z]{2}$").all():
            table.refuse(
                name, cells == "NA", f"may be a class or no label: set `text={name}` or `missing=NA`"
            )
    if marks:
        notes[
            f"In the column {quoted(name)}, {listing(marks)} was read as missing; `text={name}` keeps it."
        ] = None
        cells = cells.set(cells.is_in(marks).fill_null(False), None)
        distinct = distinct.filter(~distinct.is_in(marks))
    spellings = pl.concat([pl.Series(known, dtype=pl.String), distinct.alias("")]).unique(maintain_order=True)
    keys = spellings.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
    again = ~keys.is_first_distinct() & ~spellings.is_in(known)
    if again.any():
        at = again.arg_true()[0]
        word, like = spellings[at], quoted(spellings.filter(keys == keys[at])[0])
        if classes is not None:
            cause = (
                f"would be another class than {like}: spell them alike, or set `text={name}` if they differ"
            )
            table.refuse(name, cells == word, cause)
        notes[f"In the column {quoted(name)}, {quoted(word)} and {like} count as different values."] = None
    return cells


def mention_numbers(name: str, cells: pl.Series, notes: dict[str, None]) -> None:
    """Text such as `12 kg`, or a quoted `1.5` in a typed file, is a category, which few would intend."""
    distinct = cells.head(200).unique(maintain_order=True).drop_nulls()
    if len(distinct) > 10 and 2 * distinct.str.contains(_MEASURE).sum() > len(distinct):
        note = f"The column {quoted(name)} holds text such as {quoted(distinct[0])}, so not numbers."
        notes[note] = None
