"""One table as HTML, Markdown, LaTeX and CSV. In each of them, text stays text."""

import html
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd

from medbench_utils.spreadsheets import write_sheet

# How each format marks the best and the second-best cell.
MARKS = {
    "html": {"best": "<b>{}</b>", "second": "<u>{}</u>"},
    "md": {"best": "**{}**", "second": "_{}_"},
    "tex": {"best": "\\textbf{{{}}}", "second": "\\underline{{{}}}"},
}
LONGEST_UNWRAPPED = 36  # characters; in LaTeX a column with longer text is set as a paragraph
MOST_FLOATING_ROWS = 44  # a longer table runs over pages


@dataclass(frozen=True)
class Table:
    """`frame` may have two levels of headings. `groups` is a column that becomes row headings.

    `marks` has the frame's shape, or part of it, and holds "best" or "second".
    """

    frame: pd.DataFrame
    name: str
    caption: str = ""
    groups: Any = None
    marks: pd.DataFrame | None = None
    decimals: int = 2

    @property
    def _columns(self) -> list[Any]:
        return [column for column in self.frame.columns if _pair(column)[1] != self.groups]

    def _text(self, value: Any) -> str:
        if pd.api.types.is_scalar(value) and pd.isna(value):
            return ""
        if pd.api.types.is_float(value):
            return f"{value:z,.{self.decimals}f}"
        return f"{value:,}" if pd.api.types.is_integer(value) else " ".join(str(value).split())

    def _is_numeric(self, column: Any) -> bool:
        texts = [self._text(value) for value in self.frame[column]]
        return all(re.match(r"[-+−]?\d|–$|$", text) and len(text) < 26 for text in texts)

    def _blocks(self, format_: str) -> Iterator[tuple[str, list[list[str]]]]:
        """Each group's escaped heading and rows."""
        escape = ESCAPES[format_]
        marks = self.marks.to_dict("index") if self.marks is not None else {}
        heading = next((c for c in self.frame.columns if c not in self._columns), None)
        rows = zip(self.frame.index, self.frame.to_dict("records"), strict=True)
        for group, members in groupby(rows, lambda row: row[1].get(heading, "")):
            yield (
                escape(str(group)),
                [
                    [
                        MARKS[format_]
                        .get(marks.get(index, {}).get(column), "{}")
                        .format(escape(self._text(row[column])))
                        for column in self._columns
                    ]
                    for index, row in members
                ],
            )

    def _spans(self) -> list[tuple[str, int]]:
        tops = [_pair(column)[0] for column in self._columns]
        return [(top, len(list(run))) for top, run in groupby(tops)] if any(tops) else []

    def html(self) -> str:
        sides = ["right" if self._is_numeric(column) else "left" for column in self._columns]

        def line(tag: str, cells: list[str]) -> str:
            styles = [f"text-align:{s}{';white-space:nowrap' * (s == 'right')}" for s in sides]
            parts = (f'<{tag} style="{s}">{c}</{tag}>' for s, c in zip(styles, cells, strict=True))
            return f"<tr>{''.join(parts)}</tr>"

        spans = "".join(
            f'<th colspan="{width}" style="text-align:center">{html.escape(top)}</th>'
            for top, width in self._spans()
        )
        head = line("th", [html.escape(_pair(column)[1]) for column in self._columns])
        body = []
        for group, rows in self._blocks("html"):
            if group:
                cell = f'<th colspan="{len(sides)}" style="text-align:left"><i>{group}</i></th>'
                body.append(f'<tr class="group">{cell}</tr>')
            body += [line("td", row) for row in rows]
        head = f"<tr>{spans}</tr>{head}" if spans else head
        return f"<table><thead>{head}</thead><tbody>{''.join(body)}</tbody></table>"

    def markdown(self) -> str:
        lines = [
            [_markdown(" ".join(_pair(column)).strip()) for column in self._columns],
            ["--:" if self._is_numeric(column) else ":--" for column in self._columns],
        ]
        for group, rows in self._blocks("md"):
            lines += [[f"*{group}*", *[""] * (len(self._columns) - 1)]] if group else []
            lines += rows
        table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
        return f"{table}\n{_markdown(self.caption)}\n" if self.caption else table

    def latex(self) -> str:
        """Needs the packages booktabs, adjustbox and longtable."""
        layout = "".join(map(self._latex_column, self._columns))
        caption = f"\\caption{{{_latex(self.caption)}}}\\label{{tab:{self.name}}}"
        head, body = self._latex_head(), self._latex_body()
        if len(self.frame) > MOST_FLOATING_ROWS:
            start = [
                "{\\scriptsize\\setlength{\\tabcolsep}{3pt}",
                f"\\begin{{longtable}}{{{layout}}}",
            ]
            firsts = [
                caption + "\\\\",
                *head,
                "\\midrule\\endfirsthead",
                *head,
                "\\midrule\\endhead",
            ]
            lines = [*start, *firsts, *body[1:], "\\end{longtable}}"]
        else:
            start = ["\\begin{table*}[tp]", "\\centering\\small", caption, "\\smallskip"]
            box = ["\\begin{adjustbox}{max width=\\linewidth}", f"\\begin{{tabular}}{{{layout}}}"]
            lines = [
                *start,
                *box,
                *head,
                *body,
                "\\end{tabular}",
                "\\end{adjustbox}",
                "\\end{table*}",
            ]
        return "\n".join(["% \\usepackage{booktabs,adjustbox,longtable}", *lines, ""])

    def _latex_column(self, column: Any) -> str:
        longest = max((len(self._text(value)) for value in self.frame[column]), default=0)
        if longest > LONGEST_UNWRAPPED:
            return "p{0.32\\linewidth}"
        return "r" if self._is_numeric(column) else "l"

    def _latex_head(self) -> list[str]:
        spans, rules, start = [], "", 1
        for top, width in self._spans():
            spans.append(f"\\multicolumn{{{width}}}{{c}}{{{_latex(top)}}}")
            rules += f"\\cmidrule(lr){{{start}-{start + width - 1}}}" if top else ""
            start += width
        names = _latex_row([_latex(_pair(column)[1]) for column in self._columns])
        return ["\\toprule", *([_latex_row(spans), rules] if spans else []), names]

    def _latex_body(self) -> list[str]:
        lines = []
        for group, rows in self._blocks("tex"):
            heading = f"\\multicolumn{{{len(self._columns)}}}{{l}}{{\\textit{{{group}}}}} \\\\"
            lines += ["\\midrule", *([heading] if group else []), *map(_latex_row, rows)]
        return [*lines, "\\bottomrule"]

    def csv(self) -> str:
        """Numbers keep two more digits than are printed."""
        with tempfile.TemporaryDirectory() as folder:
            frame = self.frame.round(self.decimals + 2).reset_index(drop=True)
            return write_sheet(frame, Path(folder, "table.csv")).read_bytes().decode()


def _pair(column: Any) -> tuple[str, str]:
    """A column's upper and lower heading."""
    top, name = map(str, column) if isinstance(column, tuple) else ("", str(column))
    return (top, name) if name else ("", top)


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$~&])", r"\\\1", text)


def _latex(text: str) -> str:
    from pylatexenc.latexencode import unicode_to_latex

    encoded = unicode_to_latex(text, unknown_char_policy="unihex", unknown_char_warning=False)
    return str(encoded).replace("|", "\\textbar{}").replace("--", "-{}-")


def _latex_row(cells: list[str]) -> str:
    # After a line break, LaTeX would read [ and * as that break's options.
    row = " & ".join(cells) + " \\\\"
    return "{}" + row if row.startswith(("[", "*")) else row


ESCAPES: dict[str, Callable[[str], str]] = {"html": html.escape, "md": _markdown, "tex": _latex}
