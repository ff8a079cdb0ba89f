"""Reads and writes files: users' text and TOML, our own tables, a cache, and atomic writes."""

from guardrail.files._atomic import replacing, write_atomically
from guardrail.files._cache import FileCache
from guardrail.files._syntax_errors import toml_fault
from guardrail.files._tables import table_rows
from guardrail.files._text import (
    blanked,
    decode,
    decoded_lines,
    only_utf8,
    printable,
    read_text,
    read_toml,
    read_utf8,
    unix_lines,
)
from guardrail.files._values import MISSHAPEN, Table, list_at, path_from, table_at, text_at

__all__ = [
    "MISSHAPEN",
    "FileCache",
    "Table",
    "blanked",
    "decode",
    "decoded_lines",
    "list_at",
    "only_utf8",
    "path_from",
    "printable",
    "read_text",
    "read_toml",
    "read_utf8",
    "replacing",
    "table_at",
    "table_rows",
    "text_at",
    "toml_fault",
    "unix_lines",
    "write_atomically",
]
