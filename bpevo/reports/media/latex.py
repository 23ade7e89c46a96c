"""Tables as LaTeX that needs no package. A user's text stays text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from bpevo.reports.blocks import Table, printable

_ESCAPES = str.maketrans(
    {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\`{}",
        '"': r"\texttt{\char34}",
        **{sign: f"${sign}$" for sign in "<>|"},
        **{sign: "\\" + sign for sign in "&%$#_{}"},
        # At the start of a row, these would be read as options of the line break before it.
        **{sign: f"{{{sign}}}" for sign in "[*"},
    }
)


def document(tables: Iterable[Table]) -> str:
    r"""Return the tables with their captions and notes, for `\input`."""
    return "\\par\\bigskip\n\n".join(map(_table, tables))


def escaped(text: str) -> str:
    r"""Return text on one line, in which no sign is a command. Letters stay as they are.

    >>> print(escaped("5% of é_1"))
    5\% of é\_1
    """
    line = printable(re.sub(r"\s+", " ", text)).translate(_ESCAPES)
    return re.sub("-(?=-)", "-{}", line)  # Two hyphens would become a dash.


def _table(table: Table) -> str:
    columns = "l" * table.word_columns + "r" * (len(table.headings) - table.word_columns)
    lines = [
        rf"\noindent\textbf{{{escaped(table.caption)}}}\par\nopagebreak\smallskip\noindent",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\hline",
        _row(table.headings),
        r"\hline",
        *map(_row, table.rows),
        r"\hline",
        r"\end{tabular}",
    ]
    if table.note:
        lines.append(rf"\par\smallskip\noindent{{\small {escaped(table.note)}\par}}")
    return "\n".join(lines) + "\n"


def _row(cells: Sequence[str]) -> str:
    return " & ".join(map(escaped, cells)) + r" \\"
