import itertools
import pickle
import runpy
from functools import partial
from pathlib import Path

import pytest

import bpevo
from bpevo import InputError, with_facts
from games import load_game, solve
from players import load_player
from verification.play.engines import verify_seat

BOARD = "mnk:columns=3,rows=2,connect=3"


def Verdict(position, move):
    """Only this fact can give a player of one rule."""
    return "Right" if move in solve(position.game).optimal_moves(position) else "Wrong"


def cell(position, move):
    return move.cell


pytestmark = pytest.mark.usefixtures("no_report")


def written(when, game=BOARD):
    rule = "{slots: m, instances: every move, when: [%s], threads: {steps: {request: O(m)}}}"
    Path("player.yaml").write_text(f"format: 2\ngame: '{game}'\ncontexts: [{rule % when}]")
    return "player.yaml"


def test_the_search_uses_a_fact_and_every_command_takes_its_champion(caplog):
    options = {"game": BOARD, "seed": 1, "overrides": {"stop.size": 2, "first": "both"}}
    run = bpevo.evolve(**options, facts=[Verdict], out="run")
    (rule,) = run.champion.contexts
    assert run.success
    assert [fact.name for _, fact in rule.conditions[0].terms] == ["Verdict"]
    game = with_facts(BOARD, Verdict)
    assert bpevo.load_run("run", game).champion == run.champion
    assert bpevo.verify("run", game=game).optimal
    assert "that has Verdict" in bpevo.explain("run", game=game).rules[0].sentence
    assert not bpevo.compare("run", "minimax", game=game).differences
    Path("exported.py").write_text(bpevo.export("run", to="python", game=game))
    exported, agent = runpy.run_path("exported.py")["choices"], bpevo.agent("run", game)
    for line in ([], ["X1"], ["X1", "O4", "X2"], ["O1", "X4", "O3", "X5"]):
        assert exported(line) == agent.choices(line) != []
    assert agent.choices(["X1", "O4", "X2"]) == ["O3"]
    Path("threads.py").write_text(bpevo.export("run", game=game))
    assert bpevo.verify("threads.py").optimal

    with pytest.raises(InputError, match=r"champion.yaml:\d+.*with_facts\(board, Verdict\)"):
        bpevo.verify("run")
    with pytest.raises(InputError, match="unknown fact 'verdict'"):
        bpevo.verify("run", game=BOARD)
    assert "with_facts has not added 'Verdict'" in caplog.text
    changed = with_facts(BOARD, Verdict=lambda position, move: "Right")
    caplog.clear()
    assert not bpevo.verify("run", game=changed).optimal
    assert "the facts' values now differ" in caplog.text
    with pytest.raises(InputError, match="other moves, results or facts"):
        bpevo.load_run("run", changed)


def test_a_run_resumes_and_is_the_same_in_a_worker():
    def evolve(out, generations, facts=(cell,), **more):
        overrides = {"stop.target": "none", "simplify": False}
        options = {"game": BOARD, "overrides": overrides, "generations": generations}
        return bpevo.evolve(**options, facts=facts, out=out, **more)

    whole = evolve("whole", 4, seed=1)
    evolve("parts", 2, seed=1)
    with pytest.raises(InputError, match=r"game|facts"):
        evolve("parts", 4, {"cell": lambda position, move: 1}, seed=1, resume=True)
    resumed = evolve("parts", 4, seed=1, resume=True)
    assert (resumed.champion, resumed.candidates) == (whole.champion, whole.candidates)
    evolve("batch", 4, seeds=[1], workers=2)
    (champion,) = Path("batch").rglob("champion.yaml")
    assert champion.read_text() == Path("whole/champion.yaml").read_text()


def test_a_board_keeps_the_values_and_not_the_code():
    game = with_facts(with_facts(BOARD, cell), marked=lambda position, move: position.plies)
    sent = pickle.loads(pickle.dumps(game))
    position = sent.start("X").after(sent.start("X").parse("X1"))
    assert [position.fact(name, position.parse("O5")) for name in ("cell", "marked")] == [5, 1]
    assert sent == game != with_facts(BOARD, cell) != load_game(BOARD)


@pytest.mark.parametrize("when", ["cell >= 3", "cell + ROW != 4, x_lines_lacking_1 == 0"])
def test_the_quick_walk_agrees_with_the_b_threads(when):
    player = load_player(written(when), with_facts(BOARD, cell))
    quick, slow = verify_seat(player, "X"), verify_seat(player, "X", "runtime")
    assert (quick.paths, quick.optimal_play_rate) == (slow.paths, slow.optimal_play_rate)
    assert (quick.engine, slow.engine) == ("rules", "runtime")


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        (
            {"f": lambda p, m: 1 // (m.cell - 2)},
            "ZeroDivisionError.*\n.* was asked about O2",
        ),
        ({"f": lambda p, m: 0.5}, "gave 0.5; a fact is a whole number"),
        ({"f": lambda p, m: None}, "gave .*; a fact is a whole number"),
        ({"f": lambda p, m: m.cell % 2 or "even"}, "a number at first, and is text here"),
        ({"f": partial(lambda n, p, m: next(n), itertools.count())}, "may depend only on"),
        ({"f": lambda p: 1}, r"cannot be used as f\(position, move\)"),
        ({"Row": cell}, "name that is taken"),
        ({"x_threats": cell}, "name that is taken"),
        ({"my fact": cell}, "needs a name"),
    ],
)
def test_a_faulty_fact_is_named_with_its_line(facts, message):
    with pytest.raises(InputError, match=rf"test_own_facts.py:\d+: .*{message}"):
        with_facts(BOARD, **facts)


def test_what_cannot_have_such_facts_is_refused():
    game = with_facts(BOARD, cell)
    for message, call in {
        "limit is 200,000 positions": lambda: with_facts("connect-four", cell),
        "name that is taken": lambda: with_facts(game, cell),
        "is a function": lambda: with_facts(BOARD, 3),
        "about the move already": lambda: load_player(written("after(cell) == 1"), game),
        "no grammar.ties": lambda: bpevo.evolve(game=game, overrides=["grammar.ties=most row"]),
        "for one board": lambda: bpevo.evolve(facts=[cell], sweep={"game": [BOARD, "mnk"]}),
    }.items():
        with pytest.raises(InputError, match=message):
            call()
