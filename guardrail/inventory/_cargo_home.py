"""Where cargo keeps its downloads and its settings."""

import os
from pathlib import Path


def cargo_home() -> Path:
    return Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo").absolute()


def config_in(folder: Path) -> Path | None:
    """Where there are both, cargo reads only the file without an extension."""
    return next(filter(os.path.isfile, (folder / "config", folder / "config.toml")), None)


def cargo_configs(project: Path) -> list[Path]:
    """The settings that apply in a folder, the weakest first."""
    users_home = Path(os.path.expanduser("~"))  # noqa: PTH111
    above = (each for each in (*reversed(project.parents), project) if each != users_home)
    folders = dict.fromkeys([cargo_home(), *(folder / ".cargo" for folder in above)])
    return list(filter(None, map(config_in, folders)))
