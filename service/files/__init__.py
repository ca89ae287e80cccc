"""The one reader of files, for the routes, the command line and the dashboard.

`formats` turns bytes into tables of cells; `reader` gives the columns their roles and types.
"""

from typing import TYPE_CHECKING, Any

from driftline.service.files.options import MEDIA_TYPES, FileOptions

if TYPE_CHECKING:
    from driftline.service.files.reader import FileRows, read_rows

__all__ = ["MEDIA_TYPES", "FileOptions", "FileRows", "read_rows"]


def __getattr__(name: str) -> Any:
    """Load the reader on first use, so that the options alone are quick to import."""
    if name not in __all__:
        raise AttributeError(name)
    from driftline.service.files import reader

    return getattr(reader, name)
