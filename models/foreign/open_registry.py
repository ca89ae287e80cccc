"""A registry that installed packages can add to."""

import threading
from collections.abc import Iterator

from driftline.models.kinds import Kind, Registry, Task

_LOCK = threading.RLock()


class OpenRegistry(Registry):
    """Plug-ins load at the first listing or unknown name, so they may import all of driftline themselves."""

    _opened = False

    def __iter__(self) -> Iterator[tuple[type[Kind], list[Task]]]:
        self._open()
        return super().__iter__()

    def find(self, name: str, task: Task) -> type[Kind]:
        if name not in self._kinds:
            self._open()
        return super().find(name, task)

    def _open(self) -> None:
        from driftline.models.foreign.plugins import plugins

        with _LOCK:
            if not self._opened:
                self._opened = True
                for kind in plugins(self.noun, taken=set(self._kinds)):
                    self.add(kind)
