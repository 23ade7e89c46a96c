"""The one place that knows which kinds of problem there are."""

from collections.abc import Sequence
from typing import Any

from gp.cells.problem import BoardProblem
from gp.controllers.problem import PlantProblem
from gp.problem import Problem
from gp.rule_lists.problem import RuleListProblem
from gp.settings import Settings
from players import Player


def make_problem(settings: Settings, opponents: Sequence[Player] = ()) -> Problem[Any]:
    """Return the problem that the settings pose. That takes no time; its first use does."""
    if settings.kind == "plant":
        return PlantProblem(settings, settings.plant)
    if settings.kind == "lists":
        return RuleListProblem(settings)
    return BoardProblem(settings, opponents)
