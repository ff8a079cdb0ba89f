import pytest

from tests.audit.logs import Log
from tests.support.postgres import Postgres


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def log(tmp_path):
    return Log(tmp_path / "audit.db")


@pytest.fixture(params=["sqlite", "postgres"])
def either(request, log):
    """A log in each kind of store."""
    if request.param == "sqlite":
        return log
    return Log(request.getfixturevalue("postgres").new_log())
