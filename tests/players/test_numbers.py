from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import bpevo
from bp import Event, sync
from games import MOVES, Move, O, Position, X, current_position, load_game, rules, solve
from players import Step, Term, load_player, read_player, write_player

SMALL = "mnk:columns=3,rows=2,connect=3"


@pytest.mark.parametrize("kind", [np.int8, np.uint8, np.int64, np.uint64])
def test_cells_beyond_the_width_of_their_type(kind):
    game = load_game({"name": "mnk", "columns": kind(11), "rows": kind(11)})
    position = Position(game).after(Move("X", kind(120))).after(Move("O", kind(70)))
    assert (position.crosses, position.noughts) == (1 << 119, 1 << 69)
    assert (position.mark(kind(120)), position.playable(kind(70))) == ("X", False)
    assert Move("X", kind(120)).number == 238
    assert repr((X(kind(1)), O(kind(2)))) == repr((X(1), O(2)))

    def opponent():
        yield sync(request=Event("X", kind(120)))

    program = rules(game)
    program.add(opponent)
    with program.start() as run:
        run.step()
        assert run.context["board"].position.crosses == 1 << 119


def test_marks_in_a_small_type():
    position = Position(load_game("tic-tac-toe"), "X", np.uint16(1), np.uint16(2), np.int8(2))
    assert solve("tic-tac-toe").value(position) == "X"


def lowest_cell(event):
    def player():
        while True:
            cells = [move.cell for move in current_position().moves() if move.side == "O"]
            yield sync(request=[event(cell) for cell in cells[:1]], wait_for=MOVES)

    return player


@pytest.mark.parametrize("event", [lambda n: O(np.int64(n)), lambda n: Event("O", np.uint8(n))])
def test_a_python_player(event):
    expected = bpevo.verify(lowest_cell(O), game=SMALL)
    assert bpevo.verify(lowest_cell(event), game=SMALL).to_json() == expected.to_json()


def test_a_fractional_cell_is_still_refused():
    with pytest.raises(Exception, match="may request only its own moves"):
        bpevo.verify(lowest_cell(lambda cell: O(np.float64(cell))), game=SMALL)


def in_numpy(player, priority):
    def terms(given):
        return tuple(Term(np.str_(kind), np.int64(slot)) for kind, slot in given)

    def thread(given):
        steps = [Step(*map(terms, step[:3]), priority(step.priority)) for step in given.steps]
        return given._replace(steps=tuple(steps), repeat=np.bool_(given.repeat))

    contexts = [
        replace(
            context,
            instances=np.array(context.instances, np.uint8),
            threads=tuple(map(thread, context.threads)),
            when=terms(context.when),
            symmetric=np.bool_(context.symmetric),
        )
        for context in player.contexts
    ]
    return replace(player, contexts=tuple(contexts))


@pytest.mark.parametrize("priority", [np.int8, np.float32, np.float64, Fraction])
def test_a_player_object_is_loaded_saved_and_exported(priority):
    classic = load_player("classic")
    built = in_numpy(classic, priority)
    write_player(built, "built.yaml")
    assert read_player(Path("built.yaml")) == load_player(built) == classic
    assert bpevo.export(built).replace(".0)", ")") == bpevo.export(classic)


@pytest.mark.parametrize("priority", [str, lambda _: np.float32("nan")])
def test_a_priority_that_is_no_number_is_refused(priority):
    with pytest.raises(bpevo.InputError, match="a priority lies between"):
        load_player(in_numpy(load_player("classic"), priority))
