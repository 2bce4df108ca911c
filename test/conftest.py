"""Fixtures. The suite builds annpg against $PG_CONFIG and starts its own servers."""

import itertools
from contextlib import ExitStack

import pytest
from helpers import Session

from scripts.install import configured_installation

pytest.register_assert_rewrite("soundness")

database_numbers = itertools.count()


def pytest_addoption(parser):
    parser.addoption("--rounds", type=int, default=4, help="length of the randomised tests")
    parser.addoption("--seed", type=int, default=0, help="their seed")


@pytest.fixture
def rounds(request):
    return request.config.getoption("rounds")


@pytest.fixture
def seed(request):
    return request.config.getoption("seed")


@pytest.fixture(scope="session")
def installation():
    with configured_installation() as private:
        yield private


@pytest.fixture(scope="session")
def server(installation):
    """The server that tests share. Use new_server to crash, restart or reconfigure one."""
    # The snapshot of an automatic ANALYZE would keep a test's VACUUM from removing rows.
    with installation.cluster({"autovacuum": "off"}) as cluster:
        yield cluster


@pytest.fixture(scope="session", params=["hnsw", "diskann"])
def method(request):
    """Each graph access method in turn."""
    return request.param


@pytest.fixture
def db(server):
    """A Session in a fresh database of the shared server, with the extension."""
    server.wait_for_connections()  # it may be recovering from the previous test's crash
    log_start = len(server.log())
    name = f"test_{next(database_numbers)}"
    server.psql(f"CREATE DATABASE {name}")
    try:
        with Session(server, name) as session:
            session.execute("CREATE EXTENSION annpg")
            yield session
    finally:
        server.check_log(log_start)
    server.psql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def new_server(installation):
    """A factory of running private servers, with the extension in the "postgres" database.

    new_server(settings) makes a primary, and new_server(standby_of=primary) a standby of it.
    """
    with ExitStack() as stack:

        def start(settings=None, standby_of=None):
            if standby_of:
                cluster = stack.enter_context(standby_of.standby(settings))
            else:
                cluster = stack.enter_context(installation.cluster(settings))
                cluster.psql("CREATE EXTENSION annpg")
            stack.callback(cluster.check_log)
            return cluster

        yield start
