"""What a user can say about a file. Each option is a query parameter and a command-line flag."""

from typing import ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

PARQUET = "application/vnd.apache.parquet"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
NDJSON = "application/x-ndjson"

# What each Content-Type promises. With None, the content alone tells the format.
MEDIA_TYPES: dict[str, str | None] = {
    "text/csv": None,
    "text/tab-separated-values": None,
    "text/plain": None,
    "application/vnd.ms-excel": None,  # what browsers on Windows call a CSV file
    "application/gzip": None,
    "application/x-gzip": None,
    "application/octet-stream": None,
    NDJSON: NDJSON,
    "application/jsonl": NDJSON,
    PARQUET: PARQUET,
    "application/x-parquet": PARQUET,
    XLSX: XLSX,
}


class FileOptions(BaseModel):
    """How to read a file. Lists are written with commas."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    DEFAULTS: ClassVar = {"target": "y", "time": "ts", "series": "series", "id": "id"}
    ROLES: ClassVar = (*DEFAULTS, "weight", "ignore")

    target: str | None = None
    """The column to predict. By default `y`."""
    time: str | None = None
    """The column or columns that hold the time, such as `Date,Time`. By default `ts`; empty for none."""
    series: str | None = None
    """The column or columns that name the series. By default `series`; empty for none."""
    id: str | None = None
    """The column that identifies a row. By default `id`; empty for none."""
    weight: str | None = None
    """The column that says how much each row counts."""
    ignore: str | None = None
    """Columns to leave out."""
    text: str | None = None
    """Columns to take as text, whatever they look like."""
    missing: str | None = None
    """The file's own marks for a missing value, such as `-200`."""
    day_first: bool | None = None
    """Whether 03/04/2026 is the third of April. Needed only if no date in the file settles it."""
    time_format: str | None = Field(None, max_length=100)
    """A pattern such as `%d%m%Y %H%M`, `excel` for day serials, or `number` for times as JSON takes them."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark. Needed only if no number in the file settles it."""
    separator: Literal["comma", "semicolon", "tab", "pipe", "space"] | None = None
    """What stands between fields. Found from the file by default, except for `space`."""
    encoding: str | None = Field(None, max_length=40)
    """The text encoding, if it is not UTF-8, UTF-16 or Windows-1252."""
    sheet: str | None = None
    """The sheet of a workbook. By default the only one that holds a table with the target."""
    skip_lines: str | None = Field(None, pattern=r"^\d{1,9}(,\d{1,9})*$")
    """Numbers of lines that are not data, such as a row of units."""

    def listed(self, option: str) -> list[str]:
        """The items of an option that takes several."""
        return [item.strip() for item in (getattr(self, option) or "").split(",") if item.strip()]

    def skipped_lines(self) -> set[int]:
        return set(map(int, self.listed("skip_lines")))
