"""What all exports share.

A user's text reaches the source only as a string literal, or reduced to an identifier.
"""

from __future__ import annotations

import keyword
import pprint
import re

import jinja2

TARGETS = ("bp", "bppy", "python")


def templates() -> jinja2.Environment:
    """Return the templates, with the filters `literal` and `docstring`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("players"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(literal=_literal, docstring=_docstring)
    return environment


def _literal(value: object, indent: int = 4) -> str:
    if isinstance(value, str):
        return ascii(value)
    text = pprint.pformat(value, width=96 - indent, compact=True, sort_dicts=False)
    return text.encode("ascii", "backslashreplace").decode().replace("\n", "\n" + " " * indent)


def _docstring(text: str) -> str:
    is_plain = text.isascii() and text.isprintable() and not re.search(r'\\|""|"$', text)
    return f'"""{text}"""' if is_plain else ascii(text)


def identifier(text: str, taken: set[str]) -> str:
    """Return a name like the text that is not among those taken, and take it."""
    stem = re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")[:60]
    stem = stem if stem[:1].isalpha() else f"rule_{stem}".rstrip("_")
    name, number = stem, 1
    while name in taken or keyword.iskeyword(name):
        number += 1
        name = f"{stem}_{number}"
    taken.add(name)
    return name
