"""Real parts for the tests: a running service, and a database of each kind."""

import os
import uuid

import pytest
import sqlalchemy as sa
from hypothesis import settings

from tests.service_process import Service

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def name():
    """An ensemble name that no other test uses."""
    return f"test-{uuid.uuid4().hex[:12]}"


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One service on SQLite with default settings, shared by all tests."""
    running = Service(tmp_path_factory.mktemp("service")).start()
    yield running
    running.crash()


@pytest.fixture
def start_service(tmp_path):
    """Starts services of the test's own: `start_service("--flag", database=url, DRIFTLINE_X="1")`."""
    started = []

    def start(*flags, **options):
        started.append(Service(tmp_path, *flags, **options))
        return started[-1].start()

    yield start
    for running in started:
        running.crash()


@pytest.fixture
def postgres_url():
    """An empty database on the server that DRIFTLINE_TEST_POSTGRES names."""
    if "DRIFTLINE_TEST_POSTGRES" not in os.environ:
        pytest.skip("needs PostgreSQL: set DRIFTLINE_TEST_POSTGRES to the URL of a scratch server")
    url, database = sa.make_url(os.environ["DRIFTLINE_TEST_POSTGRES"]), f"test_{uuid.uuid4().hex}"
    server = sa.create_engine(
        url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT", poolclass=sa.NullPool
    )
    with server.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {database}")
    yield url.set(database=database).render_as_string(hide_password=False)
    with server.connect() as connection:
        connection.exec_driver_sql(f"DROP DATABASE {database} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path):
    """An empty database of each kind in turn."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return f"sqlite:///{tmp_path / 'driftline.db'}"
