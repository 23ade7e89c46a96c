"""The one place that knows which kinds of problem there are."""

from collections.abc import Sequence
from typing import Any

from games import is_plain_board
from gp.cells.problem import BoardProblem
from gp.controllers.problem import PlantProblem
from gp.facts.problem import FactsProblem
from gp.lines.problem import LinesProblem
from gp.problem import Problem
from gp.settings import Settings
from players import Player


def make_problem(settings: Settings, opponents: Sequence[Player] = ()) -> Problem[Any]:
    """Return the problem that the settings pose. That takes no time; its first use does."""
    if settings.kind == "plant":
        return PlantProblem(settings, settings.plant)
    if not is_plain_board(settings.game):
        return FactsProblem(settings)
    if settings.grammar.rules == "facts":
        return LinesProblem(settings)
    return BoardProblem(settings, opponents)
