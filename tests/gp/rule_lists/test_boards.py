"""Evolving decision lists on plain boards."""

import json
import re
from pathlib import Path
from random import Random

import numpy as np
import pytest

import bpevo
from bpevo.experiments import conclusion
from bpevo.experiments.config_files import find_config, overridden
from bpevo.subjects.game_task import GameConfig
from bpfiles import InputError
from gp.evolution import Evolution, make_problem
from gp.rule_lists import boards
from gp.rule_lists.vocabulary import negation
from gp.score import Criteria
from verification.play import decisions, move_graphs
from verification.play.figures import each_seat

SMALL = "connect-four:columns=4,rows=4"
GAMES = [
    "tic-tac-toe",
    "misere-tic-tac-toe",
    "cumulative-tic-tac-toe",
    "mnk:columns=4,rows=2,connect=3",
    "connect-four:columns=4,rows=3,connect=3",
    "connect-four-pop:columns=3,rows=3,connect=3",
    str(Path(__file__).parents[3] / "examples" / "pentagon.yaml"),
]
WIDE = str(Path(__file__).with_name("wide.yaml"))
TIES = {"grammar.ties": ["most lines_through"]}


def config(**changes):
    return overridden(find_config("quickstart"), changes, {}).validate(GameConfig)


def finished(settings, threads=1):
    evolution = Evolution(settings, threads=threads)
    while evolution.generation < 0 or not evolution.champion.score.secure:
        evolution.step()
        assert evolution.generation < 5000
    return evolution


@pytest.mark.parametrize("ties", [{}, TIES, {"grammar.ties": ["least column"]}])
@pytest.mark.parametrize("game", GAMES)
def test_a_score_is_the_chance_of_a_game_with_a_mistake(game, ties):
    problem, random = make_problem(config(game=game, first="both", **ties)), Random(1)
    for _ in range(4):
        rules = problem.random_genome(random) + problem.random_genome(random)
        [score], player = problem.exact_scores([rules]), problem.program(rules)
        rates = [seat.optimal_play_rate for seat in bpevo.verify(player, first="both").values()]
        assert score.errors == pytest.approx(1 - sum(rates) / 2, abs=1e-12)
        assert score.size == player.size
        assert problem.exact_scores([problem.genome(player)])[0].errors == pytest.approx(
            score.errors
        )
        assert problem.read_parts(*problem.write_parts([rules]), "here") == [rules]


@pytest.mark.parametrize("game", GAMES)
def test_every_kind_of_board_ends_on_a_proof(game):
    evolution = finished(config(game=game))
    problem, best = evolution.problem, evolution.champion
    simple = problem.program(problem.simplify(best.genome, 1000))
    assert bpevo.verify(simple).optimal
    assert simple.size <= best.score.size


def test_a_walk_is_given_up_only_beyond_its_allowance():
    problem = make_problem(config(**{"fitness.floor": 0}))
    [scorer], rules = problem.scorers(1), problem.random_genome(Random(3))
    [whole] = problem.exact_scores([rules])
    for factor, given_up in ((1.001, False), (0.999, True)):
        problem.set_criteria(
            Criteria(0, np.zeros(problem.cases), lambda _, f=factor: whole.errors * f)
        )
        assert scorer([rules])[0].oversized == given_up


def test_a_score_above_a_floor_is_no_proof():
    evolution = finished(config())
    problem = make_problem(config(**{"fitness.floor": 0.5}))
    problem.set_criteria(Criteria(0, np.zeros(problem.cases), lambda _: 1))
    [score] = problem.scorers(1)[0]([evolution.champion.genome])
    assert (score.errors, score.partial, score.optimal, score.secure) == (0, True, False, False)


def test_a_program_with_too_many_positions_is_no_proof(monkeypatch):
    monkeypatch.setattr(boards, "MOST_POSITIONS", 1)
    problem = make_problem(config(game="mnk:columns=4,rows=4,connect=4"))
    [score] = problem.exact_scores([()])
    assert score.oversized and not score.secure


@pytest.mark.parametrize("game", [GAMES[0], WIDE])
def test_the_evidence_describes_each_move_by_literals_that_tell_it_apart(game):
    problem = make_problem(config(game=game, first="O"))
    vocabulary, evidence = problem.judge.vocabulary, problem.judge.evidence((), 0.5)
    start, found = problem.game.start("O"), set()
    for row in range(len(start.moves())):
        found.add(frozenset(map(vocabulary.condition, evidence.describe(row, row))))
    conditions = [c for test in vocabulary.tests for c in (test.condition, test.opposite)]
    assert found == {frozenset(c for c in conditions if c.holds(start, m)) for m in start.moves()}


def test_a_board_may_have_more_tests_than_a_word_has_bits():
    problem, random = make_problem(config(game=WIDE, **TIES)), Random(1)
    count = len(problem.judge.vocabulary.tests)
    assert count > 64
    errors, others = set(), problem.random_genome(random)
    for number in range(64, count):
        for literal in (number, negation(number)):
            rules = (frozenset({literal, negation(0)}), frozenset({1}), *others)
            [score] = problem.exact_scores([rules])
            rate = bpevo.verify(problem.program(rules)).optimal_play_rate
            assert score.errors == pytest.approx(1 - rate, abs=1e-12)
            errors.add(score.errors)
    assert len(errors) > 1


def test_a_list_may_have_more_rules_than_a_word_has_bits():
    problem = make_problem(config(game=WIDE))
    idle, rules = frozenset({0, negation(0)}), problem.random_genome(Random(2))
    short, long, none = problem.exact_scores([rules, (idle,) * 70 + rules, ()])
    assert short.errors == long.errors != none.errors


@pytest.mark.usefixtures("search_only")
def test_threads_and_resuming_change_nothing(monkeypatch):
    monkeypatch.setattr("gp.score.SECONDS_BEFORE_THREADS", 0)
    settings = config(game="connect-four:columns=5,rows=4", **TIES, **{"stop.target": "secure"})
    one, two = finished(settings), finished(settings, threads=2)
    assert one.stage > 0
    assert one.memento() == two.memento()
    overrides = {"simplify": False, "stop.target": "never-loses"}
    options = {"game": "connect-four:columns=5,rows=4", "overrides": overrides}
    whole = bpevo.evolve("connect-four-6x4", generations=40, out="whole", **options)
    bpevo.evolve("connect-four-6x4", generations=25, out="parts", **options)
    parts = bpevo.evolve("connect-four-6x4", generations=40, out="parts", resume=True, **options)
    assert (parts.champion, parts.candidates) == (whole.champion, whole.candidates)


@pytest.mark.usefixtures("search_only")
def test_never_losing_is_not_called_optimal(command):
    keys = "--game", SMALL, "--set", "stop.target=never-loses"
    done = command("evolve", "connect-four-6x4", *keys, "--out", "run")
    run = bpevo.load_run("run")
    assert run.success and run.verification.secures and run.verification.optimal is False
    assert "PROVEN OPTIMAL" not in done.stdout
    assert json.loads(Path("run/result.json").read_text())["optimal"] is False


@pytest.mark.usefixtures("no_report")
def test_a_target_that_no_player_can_meet_is_refused():
    with pytest.raises(InputError, match="X can force a draw"):
        bpevo.evolve(overrides={"stop.target": "always-wins"})
    lost = {"game": "connect-four:columns=4,rows=3,connect=3"}
    with pytest.raises(InputError, match="X can force a win"):
        bpevo.evolve("cells", **lost, overrides={"stop.target": "never-loses"})
    won = bpevo.evolve(**lost, overrides={"stop.target": "always-wins", "first": "O"})
    assert won.success and won.verification.always_wins


@pytest.mark.usefixtures("no_report")
def test_rules_that_list_cells_stop_at_a_weaker_target_too():
    run = bpevo.evolve("cells", seed=2, overrides={"stop.target": "never-loses"})
    assert (run.stopped_by, run.success, run.verification.never_loses) == ("target", True, True)


def test_one_program_is_proven_on_each_listed_game():
    games = ["tic-tac-toe", "mnk:columns=4,rows=2"]
    run = bpevo.evolve(overrides={"game": games, "first": "both"}, out="run")
    assert run.success
    assert [(seat.game, seat.optimal) for seat in run.more_games] == [(games[1], True)] * 2
    assert games[1] in str(run) and games[1] in Path("run/report.html").read_text()
    assert bpevo.load_run("run").more_games == run.more_games
    result = json.loads(Path("run/result.json").read_text())
    result["more_games"][1]["wins"] += 1
    Path("run/result.json").write_text(json.dumps(result))
    with pytest.raises(InputError, match="disagree on 'wins'"):
        bpevo.load_run("run")


def test_success_needs_every_listed_game():
    founder = finished(config())
    games = ["tic-tac-toe", "misere-tic-tac-toe"]
    task = config(game=games).task()
    player = founder.problem.program(founder.champion.genome)
    assert task.proves_target(task.confirm(player, 0))
    assert not task.proves_target(task.confirm(player, 0), task.confirm_elsewhere(player, 0))


@pytest.mark.usefixtures("no_report")
def test_beyond_its_budget_the_runtime_replays_games_and_says_so(monkeypatch):
    monkeypatch.setattr(conclusion, "RUNTIME_STATES", 10)
    [verdict] = each_seat(bpevo.evolve().verification)
    assert verdict.optimal and verdict.engine == "kernel"
    assert re.match(r"only replayed \d+ sampled games", verdict.engines["runtime"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"grammar.symmetry": False}, "grammar.symmetry needs grammar.rules: cells"),
        ({"fitness.method": "sampled"}, "fitness.method needs grammar.rules: cells"),
        ({"grammar.rules": "cells", **TIES}, "grammar.ties needs grammar.rules: facts"),
        ({"grammar.rules": "cells", "game": GAMES[:2]}, "several games need"),
        ({"game": "connect-four:columns=8,rows=8"}, "limit of 56 cells"),
        ({"game": ["tic-tac-toe", "tic-tac-to"]}, "unknown game 'tic-tac-to'"),
        ({"start_from": "classic"}, "expected contexts over every move"),
    ],
)
def test_keys_that_do_not_fit_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        config(**changes)


def test_a_fault_in_a_list_of_games_has_its_own_line():
    Path("family.yaml").write_text("grammar: {rules: facts}\ngame:\n  - mnk\n  - mnk:colums=4\n")
    with pytest.raises(InputError, match=r"family\.yaml:4: mnk: unknown key 'colums'"):
        bpevo.evolve("family.yaml")


@pytest.mark.parametrize("game", GAMES)
def test_the_quick_size_of_rules_is_that_of_their_player(game):
    problem, random = make_problem(config(game=game)), Random(1)
    rules = problem.random_genome(random)
    for _ in range(300):
        rules = problem.mutate(rules, None, random).genome
        assert problem.judge.least_size(rules) == problem.program(rules).size


def test_the_report_reuses_the_walk_that_confirmed_the_champion(monkeypatch):
    opened, real = [], move_graphs.open_move_graph
    monkeypatch.setattr(move_graphs, "open_move_graph", lambda *a: opened.append(a) or real(*a))
    monkeypatch.setattr(decisions, "_recent", {})
    run = bpevo.evolve(out="run")
    assert len(opened) == 1 and Path("run/report.html").exists()
    reused = decisions.decision_graph(run.champion, "X")
    decisions._recent.clear()
    assert decisions.decision_graph(run.champion, "X") == reused and len(opened) == 2


def test_a_search_restarts_only_once_size_is_at_its_cheapest():
    evolution = Evolution(config(restart_after=1, **{"fitness.size_half_life": 3}))
    restarts = [evolution.step()["restarts"] for _ in range(40)]
    assert (restarts[21], restarts[-1]) == (0, 1)
