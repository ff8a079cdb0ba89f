"""What code is checked for: a target, and the flags that the user's cargo would give rustc."""

from typing import NamedTuple

from guardrail.gates import Undecided
from guardrail.languages.rust._lexer import code_in
from guardrail.languages.rust.build._job import Job
from guardrail.languages.rust.build.assembly._conditions import holds
from guardrail.languages.rust.project._config import CargoConfig


class Platform(NamedTuple):
    target: str | None
    """None for this machine."""
    rustflags: tuple[str, ...]
    cfg: frozenset[str]

    @property
    def has_tests(self) -> bool:
        """Bare metal has no `test` crate."""
        return 'target_os="none"' not in self.cfg


def platform_of(job: Job, config: CargoConfig | None = None) -> Platform:
    toolchain = job.toolchain
    target = job.settings.target or (config.target if config else None)
    if target and not (toolchain.sysroot / "lib" / "rustlib" / target / "lib").is_dir():
        advice = f"run `rustup target add {target}`"
        raise Undecided(f"the target `{target}` is not installed: {advice}", "unavailable")
    plain = toolchain.cfg_for(target, ())

    def applies(key: str) -> bool:
        """`[target.x86_64-unknown-linux-gnu]` or `[target.'cfg(unix)']`"""
        if key.startswith("cfg("):
            return holds([token.text for token in code_in(key)], plain)
        return key == (target or toolchain.host)

    flags = config.rustflags(applies) if config else ()
    return Platform(target, flags, toolchain.cfg_for(target, flags))
