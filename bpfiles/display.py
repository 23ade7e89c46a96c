"""Lets results print well without depending on the package that lays them out."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

renderers: dict[str, Callable[[Any], str]] = {}
"""The package `bpevo` puts its functions here, under `text` and `html`."""


class Displayable:
    """Prints, and shows in a notebook, by the functions in `renderers`."""

    def __str__(self) -> str:
        return renderers.get("text", repr)(self)

    def _repr_html_(self) -> str | None:
        return renderers["html"](self) if "html" in renderers else None
