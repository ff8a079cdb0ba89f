"""Changes how a reply says to install a crate: in its manifest, in its command, or by a new one."""

import json
import re
from collections.abc import Iterator, Sequence

from guardrail._artifacts import REPLY, Artifact, Inspection
from guardrail._report import Insertion
from guardrail.files import table_at
from guardrail.languages.rust.project._manifest import read_manifest
from guardrail.languages.rust.project._model import CargoModel

_FENCE = re.compile(r"^[ >]*(?:```|~~~)", re.MULTILINE)


def installing(
    inspection: Inspection, package: str, version: str | None = None, features: Sequence[str] = ()
) -> list[Insertion]:
    """What has the reply install this version, with these features besides its own."""
    subject, cargo = inspection.subject, CargoModel.of(inspection)
    # Code with no fence is a file's text, or JSON, and a command has no place in either.
    if not _FENCE.search(subject.reply) or any(each.cut_off for each in subject.artifacts):
        return []
    lines = subject.reply.split("\n")
    entries = [(a, e.key) for a, m in cargo.manifests for e in m.requested if e.package == package]
    commands = [a for a, c in cargo.commands if any(e.package == package for e in c.added)]
    flag = f" --features {','.join(f'{package}/{each}' for each in features)}" if features else ""
    if not entries and not commands:
        spec = f"{package}@{version}" if version else package
        text = f"\n\n```sh\ncargo add {spec}{flag}\n```"
        return [Insertion(line=len(lines), column=len(lines[-1]) + 1, text=text)]
    edits = []
    for artifact, key in entries:
        entry = rf'^[\s>]*{re.escape(key)}\s*=\s*("[^"]*"|\{{[^#]*\}})'
        for line, found in _matches(entry, artifact, lines):
            if value := _entry(found[1], version, features):
                edits.append(_replacing(line, found, value))
    for artifact in commands:
        spec = rf"\badd\s(?:[^`#;&]*?\s)?{re.escape(package)}(@[\w.*^~=+-]+|)(?![^\s`;])"
        for line, found in _matches(spec, artifact, lines):
            edits.append(_replacing(line, found, (f"@{version}" if version else found[1]) + flag))
    return edits


def _matches(
    pattern: str, artifact: Artifact, lines: Sequence[str]
) -> Iterator[tuple[int, re.Match[str]]]:
    own = lines[artifact.line - 1 : artifact.line + artifact.text.count("\n")]
    is_editable = artifact.origin == REPLY and artifact.before is None
    for number, line in enumerate(own if is_editable else (), artifact.line):
        if found := re.search(pattern, line):
            yield number, found


def _replacing(line: int, found: re.Match[str], text: str) -> Insertion:
    return Insertion(line=line, column=found.start(1) + 1, text=text, replaces=len(found[1]))


def _entry(written: str, version: str | None, features: Sequence[str]) -> str | None:
    """`"1"` with the feature `derive` is `{ version = "1", features = ["derive"] }`."""
    table = written if written.startswith("{") else f"{{ version = {written} }}"
    manifest = read_manifest(f"[dependencies]\nentry = {table}")
    if manifest.syntax_error:
        return None
    fields = dict(table_at(manifest.tables, "dependencies", "entry"))
    if version:
        fields["version"] = version
    if features:
        fields["features"] = [*manifest.entries[0].features, *features]
    if fields.keys() == {"version"}:
        return json.dumps(fields["version"])
    pairs = (f"{key} = {json.dumps(value, default=str)}" for key, value in fields.items())
    return f"{{ {', '.join(pairs)} }}"
