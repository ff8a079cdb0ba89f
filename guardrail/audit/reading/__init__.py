"""Reads the audit log back: search, replay, statistics, reports, verification and upkeep."""

from guardrail.audit._format import Link
from guardrail.audit.reading._archive import OUTCOMES, Archive, Filter
from guardrail.audit.reading._chain import Tampered, prune, verify
from guardrail.audit.reading._export import as_csv, as_json_lines, import_export, spreadsheet_cell
from guardrail.audit.reading._pages import Bar, bar_chart, line_chart, render_page
from guardrail.audit.reading._replay import Replayer
from guardrail.audit.reading._report import html_report
from guardrail.audit.reading._run_view import counted, one_line
from guardrail.audit.reading._stats import Stats
from guardrail.audit.reading._terminal import run_as_text, runs_as_text, stats_as_text

__all__ = [
    "OUTCOMES",
    "Archive",
    "Bar",
    "Filter",
    "Link",
    "Replayer",
    "Stats",
    "Tampered",
    "as_csv",
    "as_json_lines",
    "bar_chart",
    "counted",
    "html_report",
    "import_export",
    "line_chart",
    "one_line",
    "prune",
    "render_page",
    "run_as_text",
    "runs_as_text",
    "spreadsheet_cell",
    "stats_as_text",
    "verify",
]
