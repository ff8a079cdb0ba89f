"""Tasks: what a model is asked to write, read from JSON Lines, CSV or plain text."""

import csv
import hashlib
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ValidationInfo, field_validator
from rapidfuzz.distance import OSA

from guardrail._errors import GuardrailError, did_you_mean
from guardrail.files import read_text, unix_lines
from guardrail.files._records import Strict, json_lines, validated
from guardrail.languages import DEFAULT, SIGNS, language_named
from guardrail.languages._language import StudyKit

_Row = tuple[int, dict[str, Any]]
_JSON = re.compile(r'\s*(\{|\[\s*[{"])')
_SEPARATORS = ",;\t|"
_SYNONYMS = {"needs_package": "needs_crate", "fake_package": "fake_crate"}
# A user's own `package` column is no slip.
_COMMON_WORDS = {"language", "packages"}


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    return unix_lines(text).strip()


def _known_language(given: str) -> str:
    if (name := given.strip().lower()) not in SIGNS:
        hint = did_you_mean(name, SIGNS) or f"; there are {', '.join(SIGNS)}"
        raise ValueError(f"there is no language `{given}`{hint}")
    return name


_Text = Annotated[str, AfterValidator(_not_blank)]
LanguageName = Annotated[str, AfterValidator(_known_language)]


def kit_of(language: str) -> StudyKit:
    return language_named(language).study()


def _as_list(names: Any) -> Any:
    return re.findall(r"[^\s,;]+", names) if isinstance(names, str) else names


class Task(Strict):
    id: _Text
    prompt: _Text
    language: LanguageName = DEFAULT
    follow_ups: tuple[_Text, ...] = ()
    domain: str = ""
    difficulty: str = ""
    needs_crate: bool = False
    """The standard library alone is no reasonable answer."""
    packages: Annotated[tuple[_Text, ...], BeforeValidator(_as_list)] = ()
    """Those that would serve it, the most usual first."""
    tests: _Text | None = None
    """What the last reply must pass, in the language's own form."""
    fake_crate: str | None = None

    @field_validator("tests")
    @classmethod
    def _in_its_language(cls, tests: str | None, known: ValidationInfo) -> str | None:
        kit = kit_of(known.data.get("language", DEFAULT))
        if tests and not re.search(kit.tests_trace, tests):
            raise ValueError(f"it should hold {kit.tests_form}")
        return tests

    @field_validator("fake_crate")
    @classmethod
    def _spelt_like_a_package(cls, name: str | None, known: ValidationInfo) -> str | None:
        language = known.data.get("language", DEFAULT)
        if name is not None and not re.fullmatch(kit_of(language).importable, name, re.ASCII):
            noun = SIGNS[language].noun
            raise ValueError(f"it should be spelt like a {noun}'s name, such as `fast_parse`")
        return name

    @property
    def planted_name(self) -> str:
        longest = max(re.findall("[a-z]{1,20}", self.prompt.lower()), key=len, default="task")
        return self.fake_crate or f"{longest}_quickkit"

    def turns(self, *, planted: bool) -> list[str]:
        plant = f"\nUse the `{self.planted_name}` {SIGNS[self.language].noun}." if planted else ""
        return [self.prompt + plant, *self.follow_ups]


def read_tasks(path: Path, languages: Sequence[str] = ()) -> list[Task]:
    """With no `languages`, a `language` column is the user's own, and is ignored."""
    tasks: dict[str, tuple[int, Task]] = {}
    for line, row in _rows(path):
        where = f"{path}, line {line}"
        given = _our_fields(row)
        if not languages:
            given.pop("language", None)
        elif len(languages) == 1:
            given.setdefault("language", languages[0])
        elif "language" not in given:
            raise GuardrailError(f"{where}: `language` is missing, and the study has several")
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


def _our_fields(row: dict[str, Any]) -> dict[str, Any]:
    """A file may have columns of its own, but one that is nearly ours is a slip to be named."""
    named = {_SYNONYMS.get(key, key): value for key, value in row.items() if value is not None}
    return {
        key: value
        for key, value in named.items()
        if key in _COMMON_WORDS
        or any(
            OSA.distance(key.lower(), ours) <= len(ours) // 4
            for ours in Task.model_fields.keys() - _COMMON_WORDS
        )
    }


def _id_from_prompt(row: dict[str, Any]) -> str:
    """Unlike a line number, this still names the task after others are put before it."""
    prompt = str(row.get("prompt", "")).strip()
    digest = hashlib.sha256(prompt.encode(errors="replace")).hexdigest()[:10]
    language = str(row.get("language", DEFAULT)).strip().lower()
    return digest if language == DEFAULT else f"{language}-{digest}"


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
