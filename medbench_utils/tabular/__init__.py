"""Reads CSV, TSV, xlsx, JSON and JSONL as people save them. The content decides the format."""

from collections.abc import Collection
from pathlib import Path

from medbench_utils.tabular.delimited import read_delimited
from medbench_utils.tabular.json_rows import read_json
from medbench_utils.tabular.raw import ZIP, decode, read_bytes
from medbench_utils.tabular.sheets import read_workbook
from medbench_utils.tabular.table import NoTable, Row, Table

__all__ = ["NoTable", "Row", "Table", "read_table"]


def read_table(path: Path, headings: Collection[str] = ()) -> Table:
    """`headings` are folded column names to expect. They tell the header from a title above it."""
    content = read_bytes(path)
    if content.startswith(ZIP):
        return read_workbook(path, content, headings)
    text = decode(path, content)
    start = text[:4096].lstrip()
    if start.startswith(("{", "[")) and not _is_bracketed_title(path, start):
        return read_json(path, text, headings)
    return read_delimited(path, text, headings)


def _is_bracketed_title(path: Path, start: str) -> bool:
    return path.suffix.lower() in (".csv", ".tsv") and start[1:2].isalnum()
