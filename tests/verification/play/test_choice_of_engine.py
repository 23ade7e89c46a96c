"""Which engine walks which player."""

import pytest

from bpevo import InputError, with_facts
from games import load_game
from players import Context, Player, Step, Term, Thread, load_player, move_rule, parse_condition
from verification.play.engines import engine_for, moves_for
from verification.play.move_graphs import RuleMoves, ThreadMoves

SMALL, LARGE = "mnk:columns=3,rows=2,connect=3", "mnk:columns=8,rows=8,connect=5"


def cell(position, move):
    return move.cell


def decision_list(game, *conditions):
    return Player(load_game(game), (move_rule(map(parse_condition, conditions), 1),))


def waiting_player(game):
    """Its b-thread has two steps, so it is no decision list."""
    thread = Thread((Step(wait=(Term("X", 0),)), Step((Term("O", 1),), priority=1)))
    return Player(load_game(game), (Context(("a", "b"), ((1, 2),), (thread,)),))


def test_the_quickest_engine_that_takes_a_player_is_chosen(cases):
    assert engine_for(decision_list(SMALL, "row == 1")) == "kernel"
    assert engine_for(waiting_player(SMALL)) == "kernel"
    assert engine_for(decision_list(LARGE)) == "rules"
    assert engine_for(decision_list(with_facts(SMALL, cell), "cell >= 3")) == "rules"
    assert engine_for(load_player("random", f"{cases / 'piles.py'}:again")) == "rules"
    assert engine_for(waiting_player(LARGE)) == "runtime"


def test_an_engine_that_is_asked_for_is_used_or_refused():
    assert engine_for(decision_list(SMALL), "runtime") == "runtime"
    with pytest.raises(InputError, match="needs the runtime engine"):
        engine_for(decision_list(LARGE), "kernel")
    with pytest.raises(InputError, match="did you mean 'kernel'"):
        engine_for(decision_list(SMALL), "kernal")


@pytest.mark.parametrize(("engine", "source"), [("rules", RuleMoves), ("runtime", ThreadMoves)])
def test_the_runtime_engine_runs_even_a_decision_lists_b_threads(engine, source):
    with moves_for(decision_list(SMALL), "X", engine) as moves:
        assert isinstance(moves, source)
