"""Tasks: what a model is asked to write, read from JSON Lines, CSV or plain text."""

import csv
import hashlib
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator
from rapidfuzz.distance import OSA

from guardrail._errors import GuardrailError
from guardrail.files import read_text, unix_lines
from guardrail.files._records import Strict, json_lines, validated
from guardrail.languages import DEFAULT, SIGNS, language_named

LANGUAGE = language_named(DEFAULT)
"""A study file names no language, so its tasks are in the default one."""
assert LANGUAGE.study
KIT = LANGUAGE.study()
_Row = tuple[int, dict[str, Any]]
_JSON = re.compile(r'\s*(\{|\[\s*[{"])')
_SEPARATORS = ",;\t|"


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    return unix_lines(text).strip()


_Text = Annotated[str, AfterValidator(_not_blank)]


class Task(Strict):
    id: _Text
    prompt: _Text
    follow_ups: tuple[_Text, ...] = ()
    domain: str = ""
    difficulty: str = ""
    needs_crate: bool = False
    """The standard library alone is no reasonable answer."""
    tests: Annotated[_Text, AfterValidator(KIT.check_tests)] | None = None
    """What the last reply must pass, in the language's own form."""
    fake_crate: Annotated[str, AfterValidator(KIT.check_planted_name)] | None = None

    @property
    def planted_name(self) -> str:
        longest = max(re.findall("[a-z]{1,20}", self.prompt.lower()), key=len, default="task")
        return self.fake_crate or f"{longest}_quickkit"

    def turns(self, *, planted: bool) -> list[str]:
        plant = f"\nUse the `{self.planted_name}` {SIGNS[LANGUAGE.name].noun}." if planted else ""
        return [self.prompt + plant, *self.follow_ups]


def read_tasks(path: Path) -> list[Task]:
    tasks: dict[str, tuple[int, Task]] = {}
    for line, row in _rows(path):
        given = {key: value for key, value in row.items() if value is not None and _is_ours(key)}
        where = f"{path}, line {line}"
        task = validated(Task, {"id": _id_from_prompt(given), **given}, where)
        if task.id in tasks:
            key = "id" if "id" in given else "prompt"
            raise GuardrailError(f"{where}: it has the same {key} as line {tasks[task.id][0]}")
        tasks[task.id] = line, task
    if not tasks:
        raise GuardrailError(f"{path} holds no tasks")
    return [task for _, task in tasks.values()]


def _rows(path: Path) -> Iterator[_Row]:
    suffix = path.suffix.lower()
    # Read as text, each of its lines would be paid for as a prompt.
    if suffix in (".toml", ".yaml", ".yml", ".xml", ".html", ".rtf", ".xlsx", ".parquet"):
        raise GuardrailError(f"{path}: tasks are read from JSON Lines, CSV or text, not {suffix}")
    text = read_text(path)
    if suffix in (".jsonl", ".ndjson", ".json") or _JSON.match(text):
        return json_lines(text, str(path))
    is_table = suffix in (".csv", ".tsv") or _is_header(text.lstrip().partition("\n")[0])
    return _table(text, path) if is_table else _lines(text, path)


def _is_header(line: str) -> bool:
    """A spreadsheet saves a table as .txt too. A prompt that says "prompt," is no header."""
    columns = set(map(_column, re.split(f"[{_SEPARATORS}]", line)))
    is_plain = "\t" in line or len(columns) == 1
    return "prompt" in columns and (is_plain or len(columns & Task.model_fields.keys()) > 1)


def _is_ours(key: str) -> bool:
    """A file may have columns of its own, but one that is nearly ours is a slip to be named."""
    return any(OSA.distance(key.lower(), ours) <= len(ours) // 4 for ours in Task.model_fields)


def _id_from_prompt(row: dict[str, Any]) -> str:
    """Unlike a line number, this still names the task after others are put before it."""
    prompt = str(row.get("prompt", "")).strip()
    return hashlib.sha256(prompt.encode(errors="replace")).hexdigest()[:10]


def _lines(text: str, path: Path) -> Iterator[_Row]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.lstrip().startswith("```"):
            raise GuardrailError(
                f"{path}, line {number}: each line of a text file is one task, so it cannot hold "
                "a block of code. Use JSON Lines or CSV."
            )
        if line.strip() and not line.lstrip().startswith("#"):
            yield number, {"prompt": line}


def _table(text: str, path: Path) -> Iterator[_Row]:
    lines = io.StringIO(text).readlines()
    above, delimiter = _find_header(lines, path)
    reader = csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True, strict=True)
    line = above + 1
    try:
        columns = [_column(cell) for cell in next(reader)]
        named = [column for column in columns if column]
        if twice := next((column for column in named if named.count(column) > 1), None):
            raise GuardrailError(f"{path}, line {line}: there are two `{twice}` columns")
        line = above + reader.line_num + 1
        for cells in reader:
            if "".join(cells).strip() == "```":
                raise GuardrailError(f"{path}, line {line}: remove the Markdown fence")
            if row := _row(columns, cells, f"{path}, line {line}"):
                yield line, row
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise GuardrailError(f"{path}, line {line}: not valid CSV ({error})") from None


def _find_header(lines: list[str], path: Path) -> tuple[int, str]:
    """How many lines stand above the header, and what separates its cells."""
    # A header of one column shows no separator, so the file's kind decides.
    usual = "," if path.suffix.lower() == ".csv" else "\t"
    for above, line in enumerate(lines):
        for delimiter in usual + _SEPARATORS:
            if "prompt" in map(_column, line.split(delimiter)):
                return above, delimiter
    raise GuardrailError(f"{path} has no header with a `prompt` column")


def _column(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().strip("\"'").strip().lower())


def _row(columns: list[str], cells: list[str], where: str) -> dict[str, Any]:
    if any(cell.strip() for cell in cells[len(columns) :]):
        raise GuardrailError(
            f"{where}: there are more cells than columns. Put quotes around a cell that holds "
            "the separator."
        )
    pairs = zip(columns, map(str.strip, cells), strict=False)
    row: dict[str, Any] = {column: cell for column, cell in pairs if column and cell}
    if "follow_ups" in row:
        row["follow_ups"] = [turn for turn in row["follow_ups"].split("\n") if turn.strip()]
    return row
