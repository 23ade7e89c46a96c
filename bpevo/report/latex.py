"""Tables as LaTeX that needs no package. A user's text stays text."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence

from bpevo.report.batch_tables import Table

_SIGNS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\`{}",
    '"': r"\texttt{\char34}",
    "\N{MICRO SIGN}": r"$\mu$",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "\N{EN DASH}": "--",
    "\N{EM DASH}": "---",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    **{sign: f"${sign}$" for sign in "<>|"},
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    # At the start of a row, these would be read as options of the line break before it.
    **{sign: f"{{{sign}}}" for sign in "[*"},
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
_GREEK_CAPITALS = "ΓΔΘΛΞΠΣΥΦΨΩ"


def document(tables: Iterable[Table]) -> str:
    r"""Return the tables with their captions and notes, for `\input`."""
    parts = [
        f"\\noindent\\textbf{{{escaped(table.caption)}}}\\par\\nopagebreak\\smallskip\\noindent\n"
        + tabular(table.headings, table.rows, table.left)
        + (f"\\par\\smallskip\\noindent{{\\small {escaped(table.note)}\\par}}\n" * bool(table.note))
        for table in tables
    ]
    return "\\par\\bigskip\n\n".join(parts)


def tabular(headings: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> str:
    """Return one table, whose first `left` columns are words."""

    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(escaped, cells)) + r" \\"

    columns = "l" * left + "r" * (len(headings) - left)
    head = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", line(headings), r"\hline"]
    return "\n".join([*head, *map(line, rows), r"\hline", r"\end{tabular}", ""])


def escaped(text: str) -> str:
    """Return text in ASCII. A letter that LaTeX's own fonts lack is given by its code point."""
    letters = unicodedata.normalize("NFC", re.sub(r"\s+", " ", text))
    return "".join(
        "-{}" if letters.startswith("--", index) else _letter(letter)
        for index, letter in enumerate(letters)
    )


def _letter(letter: str) -> str:
    if letter in _SIGNS or " " <= letter <= "~":
        return _SIGNS.get(letter, letter)
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if base.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    name = unicodedata.name(letter, "").split(" LETTER ")[-1].replace("LAMDA", "LAMBDA")
    if letter in _GREEK_CAPITALS:
        return f"$\\{name.title()}$"
    if 0x3B1 <= ord(letter) <= 0x3C9 and name not in ("OMICRON", "FINAL SIGMA"):
        return f"$\\{name.lower()}$"
    return f"{{[}}U+{ord(letter):04X}]"
