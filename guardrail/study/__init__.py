"""Measures how often models invent packages, and which defence pays."""

from importlib.util import find_spec

from guardrail._errors import missing_extra

if not all(map(find_spec, ("numpy", "scipy"))):
    raise missing_extra("study", "A study")

from guardrail.study._analysis import Results, score_study
from guardrail.study._plan import LOCAL, gates_named, load_plan
from guardrail.study._report import as_csv, as_json, as_text, write_report
from guardrail.study._runner import Progress, run_study
from guardrail.study._trial import Generation

__all__ = [
    "LOCAL",
    "Generation",
    "Progress",
    "Results",
    "as_csv",
    "as_json",
    "as_text",
    "gates_named",
    "load_plan",
    "run_study",
    "score_study",
    "write_report",
]
