"""A service of a benchmark's own, on loopback."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tests.service_process import Service


@contextmanager
def serving(kind: type[Service] = Service, **options: Any) -> Iterator[Service]:
    with tempfile.TemporaryDirectory() as folder:
        service = kind(folder, **options)
        try:
            yield service.start()
        finally:
            service.crash()
