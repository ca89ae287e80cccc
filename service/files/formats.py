"""From a file's bytes to its cells, whatever the format."""

import gzip
import io
import zlib
from collections.abc import Collection, Iterator
from typing import BinaryIO

from charset_normalizer import from_bytes

from driftline.models.errors import InvalidInput
from driftline.models.settings import Limits
from driftline.service.files.delimited import read_delimited
from driftline.service.files.ndjson import read_ndjson
from driftline.service.files.options import MEDIA_TYPES, NDJSON, PARQUET, XLSX, FileOptions
from driftline.service.files.table import Table, check_expansion, check_size, listing, name_key

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SNIFFED_BYTES = 32 * 2**20


def read_table(
    file: BinaryIO, media_type: str | None, options: FileOptions, limits: Limits, known: Collection[str] = ()
) -> Table:
    """A whole file in memory."""
    parts, rows, names = [], 0, set[str]()
    for part in read_parts(unzipped(file, io.BytesIO(), limits), media_type, options, limits, known):
        parts.append(part)
        rows += len(part)
        names.update(part.columns)
        check_size(rows, len(names), limits)
    if not rows:
        raise InvalidInput("The file has a header but no rows." if names else "The file is empty.")
    return Table.join(parts)


def unzipped(file: BinaryIO, scratch: BinaryIO, limits: Limits) -> BinaryIO:
    """The file itself, or `scratch` filled with its content if it is gzipped."""
    if _start(file, 2) != b"\x1f\x8b":
        return file
    try:
        with gzip.open(file) as packed:
            while block := packed.read(2**20):
                scratch.write(block)
                check_expansion(scratch.tell(), limits)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InvalidInput(f"The file is not sound gzip: {error}.") from None
    return scratch


def read_parts(
    file: BinaryIO, media_type: str | None, options: FileOptions, limits: Limits, known: Collection[str] = ()
) -> Iterator[Table]:
    """An unzipped file in parts of a few megabytes. `known` names features that it is likely to have."""
    promised, magic = MEDIA_TYPES.get(media_type or ""), _start(file, 4)
    roles = [options.target or "y", *(options.listed("time") or ["ts"]), *options.listed("series")]
    expected = {name_key(name) for name in [*roles, *known]}
    if magic == b"\xd0\xcf\x11\xe0":
        raise InvalidInput("The file is an old or password-protected workbook: save it as plain xlsx or CSV.")
    # The two binary readers are slow to import, and most files need neither.
    if magic == b"PAR1" or promised == PARQUET:
        from driftline.service.files.parquet import read_parquet

        yield from read_parquet(file, limits)
    elif magic == b"PK\x03\x04" or promised == XLSX:
        from driftline.service.files.workbook import read_workbook

        yield from read_workbook(file, options, limits, expected)
    else:
        yield from _read_text(file, promised, options, limits, expected)


def _read_text(
    file: BinaryIO, promised: str | None, options: FileOptions, limits: Limits, expected: Collection[str]
) -> Iterator[Table]:
    sample = _start(file, _SNIFFED_BYTES)
    if len(sample) == _SNIFFED_BYTES:  # end at a line, not inside a character; UTF-16 comes in pairs
        sample = sample[: (sample.rfind(b"\n") + 1) // 2 * 2]
    encodings = [options.encoding] if options.encoding else _ENCODINGS
    # Take the first that decodes. Tables look like noise, so judging more than one character would mislead.
    match = from_bytes(
        sample, steps=1, chunk_size=1, threshold=100, cp_isolation=encodings, preemptive_behaviour=False
    ).best()
    undecodable = InvalidInput(
        f"The file is not text in {listing(encodings)}: name its encoding, such as `encoding=cp1251`."
    )
    if match is None:
        raise undecodable
    is_json = promised == NDJSON or "".join(str(match)[:200].split()).startswith(('{"', '[{"'))
    text = io.TextIOWrapper(file, "utf_8_sig" if match.encoding == "utf_8" else match.encoding)
    del sample, match
    try:
        yield from read_ndjson(text, limits) if is_json else read_delimited(text, options, limits, expected)
    except UnicodeError:
        raise undecodable from None
    finally:
        if not file.closed:
            text.detach()  # the file is the caller's to close


def _start(file: BinaryIO, size: int) -> bytes:
    file.seek(0)
    start = file.read(size)
    file.seek(0)
    return start
