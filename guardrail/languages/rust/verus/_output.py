"""Reads what Verus printed. Only a whole, clean run with something proved is a pass."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from guardrail.languages.rust.build.diagnostics._rustc import Diagnostic, error_in, json_lines

_RESULTS = re.compile(r'"verification-results"\s*:\s*')
_OWN_FUNCTION = re.compile(r'^ *"(?!vstd::|core::|alloc::|std::)\w+::.*": \{$', re.MULTILINE)
_SUMMARY = re.compile(
    r"^verification results::? "
    r"(?:(\d{1,9}) verified, (\d{1,9}) errors|verified: (\d{1,9}) errors: (\d{1,9}))(.*)",
    re.MULTILINE | re.IGNORECASE,
)
_TEXT_ERROR = re.compile(
    r"^error(?:\[(\w+)\])?: (.+)\n *--> (.+):(\d{1,9}):(\d{1,9})$", re.MULTILINE
)
_GAVE_UP = re.compile(r"Resource limit|\brlimit\b|timed? ?out|internal (?:compiler )?error", re.I)
_UNSUPPORTED = re.compile(r"^unsupported|\bnot (?:yet )?support", re.IGNORECASE)
_PANIC = re.compile(r"^thread .* panicked at", re.MULTILINE)


class Reading(NamedTuple):
    status: Literal["passed", "failed", "inconclusive"]
    reason: str = ""
    errors: tuple[Diagnostic, ...] = ()
    verified: int = 0


def read_output(code: int, stdout: str, stderr: str) -> Reading:
    text = f"{stdout}\n{stderr}"
    errors = tuple(dict.fromkeys(_errors(text)))
    results = _results(stdout) or _summary(text)
    if refuted := tuple(e for e in errors if e.file and not _is_beyond_verus(e.message)):
        return Reading("failed", refuted[0].message, refuted)
    if errors:
        first_line = errors[0].message.partition("\n")[0].partition(" (note:")[0]
        return Reading("inconclusive", f"Verus stopped: {first_line}")
    if _PANIC.search(text):
        return Reading("inconclusive", "Verus crashed")
    if not results:
        last = stderr.strip().rpartition("\n")[2][:200] or "no output"
        return Reading("inconclusive", f"Verus gave no result (exit code {code}: {last})")
    return _from_counts(code, results)


def _is_beyond_verus(message: str) -> bool:
    return bool(_GAVE_UP.search(message) or _UNSUPPORTED.search(message))


def _from_counts(code: int, results: dict[str, Any]) -> Reading:
    verified, errors = results.get("verified"), results.get("errors")
    if results.get("encountered-vir-error") or errors:
        return Reading("failed", "Verus rejected the code, and did not say where")
    if code != 0 or results.get("encountered-error") or errors != 0:
        return Reading("inconclusive", f"Verus ended in an error of its own (exit code {code})")
    if results.get("success") is not True or results.get("is-verifying-entire-crate") is False:
        return Reading("inconclusive", "Verus checked only part of the code")
    if not isinstance(verified, int) or verified <= 0:
        return Reading("inconclusive", "Verus found nothing to verify, so nothing was proved")
    return Reading("passed", verified=verified)


def _results(stdout: str) -> dict[str, Any]:
    """Under cargo each of the user's crates prints its own. Those of vstd are not the user's."""
    crates: list[dict[str, Any]] = []
    done, matches = 0, list(_RESULTS.finditer(stdout))
    for match in matches:
        try:
            results, end = json.JSONDecoder().raw_decode(stdout, match.end())
        except (ValueError, RecursionError):
            return {}
        if match is matches[-1] or _OWN_FUNCTION.search(stdout, done, match.start()):
            crates.append(results if isinstance(results, dict) else {})
        done = end
    unclean = [each for each in crates if each.get("success") is not True]
    counts = [count for each in crates if isinstance(count := each.get("verified"), int)]
    return unclean[0] if unclean else {**crates[-1], "verified": sum(counts)} if crates else {}


def _summary(text: str) -> dict[str, Any]:
    for new_verified, new_errors, old_verified, old_errors, rest in _SUMMARY.findall(text)[-1:]:
        verified, errors = int(new_verified or old_verified), int(new_errors or old_errors)
        return {"verified": verified, "errors": errors, "success": "partial" not in rest}
    return {}


def _errors(text: str) -> Iterator[Diagnostic]:
    for record in json_lines(text):
        inner = record.get("message")
        if error := _error_however_shaped(inner if isinstance(inner, dict) else record):
            yield error
    for code, message, file, line, column in _TEXT_ERROR.findall(text):
        yield Diagnostic(message, code, file, int(line), int(column))


def _error_however_shaped(record: dict[str, Any]) -> Diagnostic | None:
    with suppress(AttributeError, LookupError, TypeError):
        error = error_in(record)
        if error is None or all(map(isinstance, error, map(type, Diagnostic("")))):
            return error
    return Diagnostic("it reported an error in a shape that Guardrail does not know")
