import pytest

from guardrail.edge import load_settings
from guardrail.inventory import Inventory, Snapshots
from tests.support.needs import program
from tests.support.registry import Registry


@pytest.fixture(autouse=True)
def cargo_home(tmp_path, monkeypatch):
    """Keeps the user's own cargo cache from being mined."""
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))
    monkeypatch.delenv("CARGO_NET_OFFLINE", raising=False)
    return tmp_path / "cargo"


@pytest.fixture
def registry():
    with Registry() as registry:
        yield registry


@pytest.fixture
def online(registry):
    """Makes an inventory that asks the loopback registry directly."""
    usual = {"offline": False, "index_url": registry.url, "lookup_timeout": 60}
    return lambda **settings: Inventory(load_settings(**usual | settings))


@pytest.fixture(params=["index", "cargo"])
def either_way(request, online, registry, cargo_home):
    """The same, once for each way of asking."""
    if request.param == "cargo":
        program("cargo")
        registry.cargo_home(cargo_home)
    route = {"index_url": None} if request.param == "cargo" else {}
    return lambda **settings: online(**route | settings)


@pytest.fixture
def snapshots():
    return Snapshots(load_settings())


@pytest.fixture
def load(snapshots, tmp_path):
    """Imports a `Dump`, and gives the snapshot's path."""
    return lambda dump: snapshots.add(str(dump.write(tmp_path / "db-dump.tar.gz")))[0]["path"]
