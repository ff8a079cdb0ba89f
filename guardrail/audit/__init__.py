"""The audit log: what each model wrote, what was decided and why, in a chain of hashes.

A guard needs only `AuditLog` and `Run`. The rest is loaded when it is first named.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from guardrail.audit._log import AuditLog, Run

if TYPE_CHECKING:
    from guardrail.audit._archive import Archive as Archive
    from guardrail.audit._archive import Filter as Filter
    from guardrail.audit._charts import Bar as Bar
    from guardrail.audit._charts import bar_chart as bar_chart
    from guardrail.audit._charts import line_chart as line_chart
    from guardrail.audit._export import as_csv as as_csv
    from guardrail.audit._export import as_json_lines as as_json_lines
    from guardrail.audit._export import spreadsheet_cell as spreadsheet_cell
    from guardrail.audit._format import Link as Link
    from guardrail.audit._import import import_export as import_export
    from guardrail.audit._page import render_page as render_page
    from guardrail.audit._prune import prune as prune
    from guardrail.audit._replay import Replayer as Replayer
    from guardrail.audit._report import html_report as html_report
    from guardrail.audit._stats import Stats as Stats
    from guardrail.audit._terminal import run_as_text as run_as_text
    from guardrail.audit._terminal import runs_as_text as runs_as_text
    from guardrail.audit._terminal import stats_as_text as stats_as_text
    from guardrail.audit._verify import Tampered as Tampered
    from guardrail.audit._verify import verify as verify
    from guardrail.audit._wording import counted as counted

_LOADED_LATER = {
    "_archive": ("Archive", "Filter"),
    "_charts": ("Bar", "bar_chart", "line_chart"),
    "_export": ("as_csv", "as_json_lines", "spreadsheet_cell"),
    "_format": ("Link",),
    "_import": ("import_export",),
    "_page": ("render_page",),
    "_prune": ("prune",),
    "_replay": ("Replayer",),
    "_report": ("html_report",),
    "_stats": ("Stats",),
    "_terminal": ("run_as_text", "runs_as_text", "stats_as_text"),
    "_verify": ("Tampered", "verify"),
    "_wording": ("counted",),
}

__all__ = ["AuditLog", "Run"]


def __getattr__(name: str) -> Any:
    for module, names in _LOADED_LATER.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
