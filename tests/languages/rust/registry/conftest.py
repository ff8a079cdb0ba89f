from tests.inventory.conftest import cargo_home, load, online, registry, snapshots

__all__ = ["cargo_home", "load", "online", "registry", "snapshots"]
