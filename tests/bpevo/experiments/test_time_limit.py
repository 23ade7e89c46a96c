import logging

import pytest

import bpevo
from bpevo.experiments.running import make_evolution
from bpfiles.budget import clock
from gp.plugins import Plugins

pytestmark = pytest.mark.usefixtures("no_report")


def test_a_time_limit_also_ends_simplifying(caplog, monkeypatch):
    # With this patience, nothing but the time limit would end it for hours.
    monkeypatch.setattr("gp.rule_lists.boards._PATIENCE", 10**9)
    with caplog.at_level(logging.INFO, "bpevo"):
        run = bpevo.evolve(game="mnk:columns=3,rows=2,connect=2", max_seconds=0.05)
    assert "Simplifying stopped at the time limit" in caplog.text
    assert run.verification.basis == "exhaustive"


@pytest.mark.parametrize("config", ["quickstart", "cells", "own-game"])
def test_no_cut_is_tried_after_the_deadline(cases, config):
    game = cases / "piles.py" if config == "own-game" else "mnk:columns=3,rows=2,connect=2"
    changes = {"population": 4, "simplify": False}
    run = bpevo.evolve(config, game=game, generations=0, overrides=changes)
    evolution = make_evolution(run.config, Plugins())
    evolution.step()
    problem = evolution.problem
    genome = max(evolution.population, key=len).genome
    late, whole = (problem.simplify(genome, 100, clock() + wait) for wait in (0, 1000))
    assert problem.program(whole).size < problem.program(late).size
