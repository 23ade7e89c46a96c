import functools
import json
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bpevo
from bpfiles.budget import Budget
from games import load_game, solve
from games.board.facts import FIXED_FACTS
from games.board.relations import RELATIONS
from players import (
    Condition,
    Context,
    Player,
    Step,
    Term,
    Thread,
    answer_rule,
    load_player,
    move_rule,
)
from players.conditions import COMPARISONS, Fact, parse_condition
from players.player import Tie
from verification.kernel.kernel import Kernel
from verification.kernel.layers import LayerWalk
from verification.play.engines import kernel_for
from verification.play.figures import Verification, percent
from verification.play.oracles import search_oracle
from verification.tally import Tally

CASES = Path(__file__).parents[2] / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text())
SMALL_GAMES = [
    "mnk:columns=3,rows=2,connect=2",
    "mnk:columns=3,rows=2,connect=3",
    "connect-four:columns=3,rows=3,connect=3",
    "connect-four-pop:columns=3,rows=2,connect=3,move_limit=8",
    "connect-four-pop:columns=2,rows=3,connect=2,double=popper-loses",
    "misere-tic-tac-toe",
    "cumulative-tic-tac-toe",
]
# The runtime engine is slow over facts, so the other ways of scoring get six cells too.
TINY_GAMES = [
    *(name for name in SMALL_GAMES if "tic" not in name),
    *(
        replace(load_game("mnk:columns=3,rows=2,connect=2"), name=scoring, scoring=scoring)
        for scoring in ("misere", "most-lines")
    ),
]


def assert_same_figures(found, expected):
    for key, value in expected.items():
        if key not in ("engine", "states"):
            wanted = pytest.approx(value, abs=1e-12, rel=0) if type(value) is float else value
            assert getattr(found, key) == wanted, key


@pytest.mark.parametrize("first", "XO")
@pytest.mark.parametrize("name", EXPECTED)
def test_both_engines_give_the_known_figures(cases, name, first):
    path = cases / "players" / name
    kernel, runtime = (bpevo.verify(path, first=first, engine=e) for e in ("kernel", "runtime"))
    for result in (kernel, runtime):
        assert_same_figures(result, EXPECTED[name][first])
    assert_same_figures(kernel, runtime.to_json())


@pytest.mark.parametrize(
    ("name", "first", "counts"),
    [
        ("michie", "O", (152, 152, 144, 8, 0)),
        ("michie", "X", (1352, 216, 1032, 208, 112)),
        ("minimax", "O", (31040, 31040, 27456, 3584, 0)),
        ("minimax", "X", (9440, 9440, 5856, 3584, 0)),
    ],
)
def test_baselines(name, first, counts):
    result = bpevo.verify(name, first=first)
    assert (result.paths, result.optimal_paths, result.wins, result.draws, result.losses) == counts


def some(elements, low, high):
    return st.lists(elements, min_size=low, max_size=high).map(tuple)


@functools.cache  # Hypothesis validates each new strategy, which takes longer than to draw from it.
def contexts_over(cells, pops):
    own, theirs = (["O", "pop_O"], ["X", "pop_X"]) if pops else (["O"], ["X"])

    def terms(kinds, high):
        return some(st.builds(Term, st.sampled_from(kinds), st.integers(0, 2)), 0, high)

    priorities = st.sampled_from([-1, 0, 0.5, 1, 2])
    steps = st.builds(Step, terms(own, 2), terms(own + theirs, 3), terms(own, 1), priorities)
    threads = st.builds(Thread, some(steps.filter(lambda s: any(s[:3])), 1, 4), st.booleans())
    contexts = st.builds(
        Context,
        st.just(("a", "b", "c")),
        some(some(st.sampled_from(cells), 3, 3), 1, 4),
        some(threads, 1, 3),
        terms(["X", "O", "empty", "playable"], 2),
        st.booleans(),
    )
    return some(contexts, 1, 4)


@st.composite
def players(draw, games=tuple(SMALL_GAMES)):
    game = load_game(draw(st.sampled_from(games)))
    contexts = draw(contexts_over(tuple(game.cells), game.pops))
    # On the small boards, a fallback keeps games going for long enough to matter.
    fallback = load_player("random", game).contexts if "tic" not in game.name else ()
    return Player(game, contexts + fallback * draw(st.integers(0, 3)))


def by_layers(player, first, oracle):
    tally = Tally(player.game.start(first))
    LayerWalk(player, first, oracle).walk_into(tally, Budget())
    return Verification.of(player, first, "kernel").with_tally(tally)


@settings(max_examples=70)
@given(players(), st.sampled_from("XO"))
def test_all_walks_agree_on_random_players(player, first):
    kernel, runtime = (bpevo.verify(player, first=first, engine=e) for e in ("kernel", "runtime"))
    assert_same_figures(kernel, runtime.to_json())

    unsolved = by_layers(player, first, search_oracle(player.game, first))
    assert_same_figures(unsolved, kernel.to_json())
    blind = by_layers(player, first, None)
    assert (blind.optimal, blind.optimal_play_rate, blind.secures) == (None, None, None)
    assert blind.disagreement(kernel) is None

    [fitness] = kernel_for(solve(player.game)).assess([player], first)
    assert fitness.optimal == kernel.optimal
    assert fitness.win_probability == pytest.approx(kernel.win_probability, abs=1e-12)


@st.composite
def mixed_players(draw, game):
    """Contexts that list cells beside those over every move, and sometimes an answer or ties."""
    player = draw(players([game]))
    facts = st.builds(
        Fact, st.sampled_from(player.game.fact_names), st.sampled_from(["now", "after"])
    )
    terms = st.lists(st.tuples(st.sampled_from([1, 1, 2, -1]), facts), min_size=1, max_size=2)
    conditions = st.builds(
        Condition, terms.map(tuple), st.sampled_from(list(COMPARISONS)), st.integers(0, 2)
    )
    own, theirs = (Term("O", 0),), (Term("X", 0),)
    requests = [Step(own, priority=priority) for priority in range(4)]
    steps = st.sampled_from(
        [*requests * 2, Step(block=own), Step(wait=theirs), Step(own, block=own)]
    )
    threads = st.builds(Thread, st.lists(steps, min_size=1, max_size=2).map(tuple), st.booleans())
    over_moves = [
        Context(("move",), (), (draw(threads),), conditions=tuple(when))
        for when in draw(st.lists(st.lists(conditions, max_size=2), min_size=1, max_size=5))
    ]
    answer = st.builds(answer_rule, st.sampled_from(RELATIONS), st.just(()), st.integers(0, 3))
    over_moves += draw(st.lists(answer, max_size=1))
    listing = player.contexts[: draw(st.integers(0, 3))]
    ties = draw(st.lists(st.builds(Tie, st.booleans(), st.sampled_from(FIXED_FACTS)), max_size=2))
    if ties:
        listing = [replace(c, threads=tuple(map(with_single_requests, c.threads))) for c in listing]
    return Player(player.game, (*listing, *over_moves), ties=tuple(ties))


def with_single_requests(thread):
    steps = [s._replace(request=s.request[:1], priority=int(s.priority)) for s in thread.steps]
    return thread._replace(steps=tuple(steps))


@pytest.mark.parametrize("game", TINY_GAMES, ids=str)
@settings(max_examples=9)
@given(data=st.data(), first=st.sampled_from("XO"))
def test_the_engines_agree_on_players_that_mix_cells_and_facts(game, data, first):
    player = data.draw(mixed_players(game))
    kernel, runtime = (bpevo.verify(player, first=first, engine=e) for e in ("kernel", "runtime"))
    assert_same_figures(kernel, runtime.to_json())


@st.composite
def decision_lists(draw, game):
    tests = ["left >= 3", "after(left) != 4", "after(left) - left == -2", 'size == "b"', "left < 6"]
    conditions = st.lists(st.sampled_from(tests).map(parse_condition), max_size=2)
    rules = st.builds(move_rule, conditions, st.sampled_from([-1, 0, 0.5, 2]))
    return Player(game, tuple(draw(st.lists(rules, max_size=4))))


@pytest.mark.parametrize("name", ["game", "again", "lopsided"])
@settings(max_examples=15)
@given(data=st.data(), first=st.sampled_from("XO"))
def test_the_engines_agree_on_decision_lists_in_python_games(name, data, first):
    player = data.draw(decision_lists(load_game(f"{CASES / 'piles.py'}:{name}")))
    quick, runtime = (bpevo.verify(player, first=first, engine=e) for e in (None, "runtime"))
    assert (quick.engine, runtime.engine) == ("rules", "runtime")
    assert_same_figures(quick, runtime.to_json())


def test_a_batch_that_outgrows_the_work_arrays_gives_each_player_its_own_faults(cases):
    group = [load_player(cases / "players" / f"{name}.yaml") for name in ("textbook", "wide")]
    group = [*group, load_player("random"), load_player("classic")] * 4
    kernel = Kernel(solve(group[0].game))
    together = kernel.assess(group, "X")
    assert sum(len(result.faults) for result in together) > 4096
    for player, result in zip(group, together, strict=True):
        [alone] = kernel.assess([player], "X")
        assert result[:4] == alone[:4]
        assert result.faults.tolist() == alone.faults.tolist()
        assert result.optimal == bpevo.verify(player).optimal


def test_counterexamples_are_shortest_and_lowest(cases):
    assert bpevo.verify("random").counterexample == ["X1", "O2"]
    assert bpevo.verify(Player(load_game("tic-tac-toe"), ())).counterexample == ["X1", "stall"]
    assert bpevo.verify("classic").counterexample is None


def test_tactics_by_hand():
    # On one row of three with lines of two, O wins at once only after X takes an end.
    result = bpevo.verify("random", game="mnk:columns=3,rows=1,connect=2")
    assert result.wins_taken is None
    assert result.blocks_made == pytest.approx((1 / 2 + 0 + 1 / 2) / 3)


@pytest.mark.parametrize("engine", ["kernel", "runtime"])
def test_an_unfinished_walk_is_no_pass(engine):
    result = bpevo.verify("classic", engine=engine, max_states=50)
    assert (result.basis, result.optimal, result.never_loses) == ("incomplete", None, None)


def test_nothing_short_of_one_is_printed_as_all():
    assert [percent(x) for x in (1, 1 - 1e-15, 1e-9, 0)] == ["100%", "99.99%", "<0.01%", "0%"]
