from tests.gates.conftest import _cargo, first_on_path, no_sandbox, registry, sandbox

__all__ = ["_cargo", "first_on_path", "no_sandbox", "registry", "sandbox"]
