"""Plain data to YAML that people can read, and to CSV."""

from __future__ import annotations

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

import yaml


class Inline(dict[str, Any]):
    """A mapping that is written on one line."""


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.Node:
    # Only double quotes can escape the characters that a reader would refuse or fold.
    return dumper.represent_scalar(
        "tag:yaml.org,2002:str", text, None if text.isprintable() else '"'
    )


_Dumper.add_representer(str, _text)
_Dumper.add_representer(
    tuple, lambda dumper, items: dumper.represent_sequence("tag:yaml.org,2002:seq", items, True)
)
_Dumper.add_representer(
    Inline, lambda dumper, items: dumper.represent_mapping("tag:yaml.org,2002:map", items, True)
)


def to_yaml(data: Any) -> str:
    """Write `data` in its own order: tuples and `Inline` on one line, lists one item a line."""
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)


def to_csv(rows: Sequence[Mapping[str, Any]]) -> str:
    """Write rows under the first one's keys. Text that a spreadsheet would run gets a `'`."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(rows[0])
    for row in rows:
        writer.writerow(
            [f"'{value}" if _looks_like_formula(value) else value for value in row.values()]
        )
    return buffer.getvalue()


def _looks_like_formula(value: Any) -> bool:
    return isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
