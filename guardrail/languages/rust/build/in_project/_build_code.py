"""Tells whether building a project would run a file that is under judgement."""

from collections.abc import Sequence
from pathlib import Path

from guardrail.languages.rust.build._manifests import build_dependencies, table_at
from guardrail.languages.rust.build._vendor import build_script_of, is_macro
from guardrail.languages.rust.build.in_project._tree import SourceTree, text_at


def runs_in_build(project: SourceTree, files: Sequence[Path]) -> bool:
    """Whether any of the files is, or may be part of, a build script or a macro."""
    folders = {table_at(m, "package").get("name"): f for f, m in project.manifests.items()}
    running = [folder for folder, manifest in project.manifests.items() if is_macro(manifest)]
    for folder, manifest in project.manifests.items():
        script = build_script_of(manifest, folder) or folder / "build.rs"
        text = text_at(script) if script in project.files else ""
        for file in files:
            module = (
                file.relative_to(script.parent).parts[0] if script.parent in file.parents else ""
            )
            if file == script or file.name in text or f"mod {module.removesuffix('.rs')};" in text:
                return True
        running += [folders[name] for name in build_dependencies(manifest) if name in folders]
    for folder in running:
        running += {folders[name] for name in project.used_by(folder) & folders.keys()} - {*running}
    return any(project.owner_of(file) in running for file in files)
