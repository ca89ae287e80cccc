import pytest

from driftline.models.registry import MEMBERS
from tests.engine.driver import Driver
from tests.engine.unruly import Unruly, UnrulyKernel


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path / 'driftline.db'}"


@pytest.fixture
def start():
    """Starts engines: `start(url, **options)`."""
    started = []

    def starter(url, **options):
        started.append(Driver(url, **options))
        return started[-1]

    yield starter
    for driver in started:
        driver.close()


@pytest.fixture
def engine(database_url, start):
    """An engine on each kind of database in turn."""
    return start(database_url)


@pytest.fixture
def gate(tmp_path, monkeypatch):
    """Registers the unruly members. Those that are given this file train only once it is removed."""
    monkeypatch.setattr(MEMBERS, "_kinds", dict(MEMBERS._kinds))
    MEMBERS.add(Unruly)
    MEMBERS.add(UnrulyKernel)
    (path := tmp_path / "gate").touch()
    yield path
    path.unlink(missing_ok=True)
