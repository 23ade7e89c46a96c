"""Two bundled configs have an edition that lists cells, for the uses that need one."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bpevo.experiments.config_files import (
    EVOLUTION,
    bundled_configs,
    earlier_config,
    find_config,
    is_for_plants,
    value_in,
)
from bpevo.experiments.folder import latest_folder
from bpevo.experiments.plans import Plan, make_plan
from bpfiles import Document, InputError, normal_name
from gp import Plugins

_WITH_CELLS = {"quickstart": "cells", "smallest": "smallest-cells"}


def chosen_edition(
    source: Any, changed: Callable[[Document], Document], resumed: Path | bool = False
) -> tuple[Document, Plan]:
    """Return a config with the user's changes, and its plan.

    The edition with cells serves keys that only it has, operators and fitness, games that are no
    board, and a run that it began. `resumed` is that run's folder, or true for the default one.
    """
    name = normal_name(source) if isinstance(source, str) and not os.path.isfile(source) else ""
    document = changed(find_config(source))
    has_plant = value_in(document, "plant") is not None
    if has_plant and name in bundled_configs() and not is_for_plants(find_config(source)):
        raise InputError(f"the config {name} is for games; for a plant, use the config controller")
    if name not in _WITH_CELLS:
        return document, make_plan(document)
    cells = Document.read(EVOLUTION / f"{_WITH_CELLS[name]}.yaml").with_value("name", name, name)
    try:
        plan = make_plan(document)
    except InputError:
        with contextlib.suppress(InputError):
            return changed(cells), make_plan(changed(cells))
        raise
    folder = latest_folder(plan.folder_name) if resumed is True else resumed
    # A name with its role in front is of a kind that has never needed cells.
    needs_cells = any(" " not in name for name in plan.base.plugins)
    if needs_cells or not plan.base.game.cells or (folder and _lists_cells(Path(folder))):
        with contextlib.suppress(InputError):
            return changed(cells), make_plan(changed(cells))
    return document, plan


def with_method_for(plugins: Plugins, document: Document) -> Document:
    """Return a config whose `selection.method` leaves the plug-ins a say."""
    method = normal_name(str(value_in(document, "selection", "method")))
    if method in ("nsga2", "lexicase") or not (plugins.objectives or plugins.selection):
        return document
    needed = "nsga2" if plugins.objectives else "tournament"
    return document.with_value("selection.method", needed, "a plug-in")


def _lists_cells(folder: Path) -> bool:
    earlier = earlier_config(folder)
    return earlier is not None and value_in(earlier, "grammar", "rules") in (None, "cells")
