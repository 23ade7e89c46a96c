"""Every key, flag, founder and plug-in has an effect, or is refused by name."""

import inspect
import re
import shutil
from functools import partial
from operator import eq
from pathlib import Path

import pytest
from pydantic import BaseModel

import bpevo
from bpevo.experiments.batch.plans import make_plan
from bpevo.experiments.config_files import TRAINING, bundled_configs, find_config, overridden
from bpevo.experiments.idle_keys import refuse_idle_keys, refuse_idle_training_keys
from bpevo.experiments.learner import Learner
from bpevo.experiments.running import make_evolution
from bpevo.experiments.training import TrainingConfig, checks
from bpevo.subjects.game_task import GameConfig
from bpevo.subjects.plant import as_plant
from bpfiles import InputError
from games import load_game
from gp.evolution import make_problem
from gp.plugins import Plugins
from gp.settings import GameSettings
from players import Condition, Player, load_player, move_rule, parse_condition
from players.conditions import COMPARISONS, Fact

SMALL = "connect-four:columns=3,rows=3,connect=3"
BRIEF = {"game": SMALL, "population": 4, "generations": 1, "stop": {"target": "none"}}

# The loop that stops and saves a run reads these for every kind of search, or they say which.
NOT_OF_THE_SEARCH = {"format", "name", "game", "plant", "max_states", "grammar.rules", "plugins"}
NOT_OF_THE_SEARCH |= {"plugin_digests", "generations", "checkpoint_seconds", "simplify", "stop"}
NOT_OF_THE_SEARCH |= {"fitness.size_in_wins"}
# A formula adds nothing to the facts of these small games, so this key has a test of its own.
NOT_OF_THE_SEARCH |= {"grammar.formulas"}
OTHER_VALUES = {
    "more_games": "mnk:columns=4,rows=2,connect=3",
    "first": "O",
    "seed": 2,
    "population": 7,
    "restart_after": 1,
    "start_from": "random",
    "opponents": ["random", "random"],
    "grammar.without": "O_lines_lacking_1",
    "grammar.ties": "most lines_through",
    **dict.fromkeys(("grammar.contexts", "grammar.instances", "grammar.slots"), 1),
    **dict.fromkeys(("grammar.threads", "grammar.waits", "grammar.events"), 1),
    "grammar.priorities": 2,
    "grammar.hide": "start2",
    **dict.fromkeys(("grammar.symmetry", "grammar.conditions"), False),
    "grammar.lookahead": True,
    **dict.fromkeys(("grammar.blocks", "grammar.repeats"), True),
    "grammar.draws": "uniform",
    "grammar.answers": True,
    "grammar.families": "drawn",
    "fitness.method": "sampled",
    "fitness.games": 3,
    "fitness.win_reward": 5,
    "fitness.stall_cost": 1,
    "fitness.size_cost": 1,
    "fitness.weight_rise": 5,
    "fitness.weight_decay": 0.9,
    "fitness.weighting": ("even", "relative"),
    "fitness.scale": ("log", "linear"),
    "fitness.size_half_life": 1,
    "fitness.floor": 0.9,
    "fitness.below_floor": ("sample", "skip"),
    "fitness.horizon": 1,
    "fitness.enough_wins": 0.5,
    "selection.method": "lexicase",
    "selection.tournament_size": 1,
    "selection.elitism": 3,
    "variation.method": "blame",
    **dict.fromkeys(("variation.crossover", "variation.own_operators", "variation.fresh"), 0.9),
    **dict.fromkeys(("variation.repair", "variation.mutation", "variation.greedy"), 0),
    **{f"variation.levels.{part}": 500 for part in ("context", "instance", "thread", "step")},
}


@pytest.fixture(autouse=True)
def _files(cases, _own_folder, search_only):
    for name in ("factory.py", "piles.py"):
        shutil.copy(cases / name, ".")


def keys_of(model, prefix=""):
    for name, field in model.model_fields.items():
        if prefix + name in NOT_OF_THE_SEARCH:
            continue
        if isinstance(field.default, BaseModel):
            yield from keys_of(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + name


def is_low(position, move):
    return move.cell < 4


def course(settings, changes):
    """Yield all that the first generations of some seeds hold, or refuse as `evolve` would."""
    for seed in range(1, 6):
        document = overridden(find_config({"population": 6, "seed": seed, **settings}), changes, {})
        refuse_idle_keys(plan := make_plan(document), Plugins())
        search = make_evolution(plan.base, Plugins())
        for _ in range(12):
            row, weights = search.step(), search.weights.extra
            yield row, [one.key for one in search.population], weights.sum()


@pytest.mark.parametrize("kind", ["cells", "lines", "python", "own facts", "plant"])
def test_every_key_changes_the_search_or_is_refused(kind):
    eager = {"fitness": {"size_half_life": 0}, "grammar": {"rules": "facts"}}
    settings = {
        "cells": lambda: {"game": SMALL},
        "lines": lambda: {"game": "tic-tac-toe", **eager},
        "python": lambda: {"game": load_game("piles.py:again"), "first": "both"},
        "own facts": lambda: {"game": bpevo.with_facts(SMALL, is_low), **eager},
        "plant": lambda: {"plant": as_plant("factory.py")},
    }[kind]()
    base = make_plan(find_config(settings)).base
    usual, ignored = list(course(settings, {})), []
    for key in keys_of(GameConfig):
        value = OTHER_VALUES[key]
        if isinstance(value, tuple):
            value = next(other for other in value if other != base.default_of(key))
        try:
            if all(map(eq, course(settings, {key: value}), usual)):
                ignored.append(key)
        except InputError as error:
            assert re.search("|".join(key.split(".")[:2]), str(error))
    assert not ignored


def test_formulas_change_the_search_for_a_game_in_python_and_are_refused_on_a_board():
    none = {"grammar.formulas": "none"}
    settings = {"game": load_game("piles.py"), "grammar": {"without": "left mod 3"}}
    assert not all(map(eq, course(settings, none), course(settings, {})))
    with pytest.raises(InputError, match=r"grammar\.formulas would change nothing"):
        next(course({"game": SMALL, "grammar": {"rules": "facts"}}, none))


@pytest.mark.parametrize(
    ("key", "lines"),
    [
        ("selection.tournament_size", "selection: {method: lexicase, tournament_size: 3}"),
        ("selection.elitism", "selection: {method: nsga2, elitism: 3}"),
        ("selection.elitism", "selection: {method: best, elitism: 0}"),
        ("selection.elitism", "selection: {elitism: 100}"),
        ("fitness.weight_decay", "fitness: {weight_rise: 0, weight_decay: 0.1}"),
        ("fitness.size_cost", "fitness: {method: paper, size_cost: 1}"),
        ("fitness.size_half_life", "fitness: {size_cost: 0, size_half_life: 5}"),
        ("variation.repair", "variation: {fresh: 1, repair: 0.9}"),
        ("opponents", f"opponents: classic\nfitness: {{method: sampled}}\ngame: {SMALL}"),
        ("start_from", "start_from: [classic, textbook]\npopulation: 1"),
        ("start_from", "start_from: classic-lines\ngrammar: {rules: facts, contexts: 2}"),
        ("more_games", "more_games: mnk\ngame: [tic-tac-toe]\ngrammar: {rules: facts}"),
        ("seed", "seed: 7\nseeds: 1-2"),
        ("budget", "budget: 10"),
    ],
)
def test_a_key_that_another_makes_idle_is_refused_at_its_line(key, lines):
    Path("mine.yaml").write_text(f"generations: 1\n{lines}\n")
    with pytest.raises(InputError, match=rf"^mine\.yaml:2: .*{key}"):
        bpevo.evolve("mine.yaml")
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("named", "options"),
    [
        ("workers", {"workers": 2}),
        ("generations", {"generations": 3, "sweep": {"generations": [1, 2]}}),
        ("own_operators", {"operators": [max], "overrides": {"variation.own_operators": 0}}),
        ("tournament_size", {"selection": max, "overrides": {"selection.tournament_size": 2}}),
        ("size_cost", {"fitness": max, "overrides": {"fitness.size_cost": 2}}),
    ],
)
def test_an_idle_option_is_refused(named, options):
    with pytest.raises(InputError, match=named):
        bpevo.evolve(BRIEF, **options)


def test_a_key_may_serve_only_some_runs_of_a_batch():
    sweep = {"selection.method": ["lexicase", "tournament"]}
    batch = bpevo.evolve(BRIEF, overrides={"selection.tournament_size": 2}, sweep=sweep)
    assert [row["error"] for row in batch.runs] == [None, None]


@pytest.mark.parametrize("name", sorted(bundled_configs()))
def test_a_copy_of_a_bundled_config_has_no_idle_key(command, name):
    assert command("init", "mine.yaml", "--from", name).returncode == 0
    plant = as_plant("factory.py") if name == "controller" else None
    refuse_idle_keys(make_plan(overridden(find_config("mine.yaml"), {"plant": plant}, {})), None)


def test_a_bundled_configs_own_keys_are_not_held_against_the_user():
    changes = {"selection.method": "lexicase", "population": 4}
    run = bpevo.evolve("paper", game=SMALL, generations=1, overrides=changes)
    assert bpevo.evolve(run.folder / "config.yaml", out="again").champion == run.champion


def test_a_stored_run_with_an_idle_key_opens_and_resumes():
    bpevo.evolve(BRIEF, out="run")
    stored = Path("run/config.yaml")
    stored.write_text(stored.read_text().replace("games: 100", "games: 7"))
    assert bpevo.load_run("run").config.fitness.games == 7
    again = bpevo.evolve(BRIEF, out="run", resume=True, generations=2, overrides="fitness.games=7")
    assert again.generations == 2


@pytest.mark.parametrize("method", ["td-mix", "td-self-play"])
def test_every_key_changes_the_training_or_is_refused(method):
    def outcome(**changes):
        document = overridden(find_config(method, TRAINING), {"games": 60} | changes, {})
        refuse_idle_training_keys(config := document.validate(TrainingConfig), document)
        learner = Learner(config)
        checked = [row["games"] for row in checks(config, learner, verify=False)]
        return checked, learner.table()

    others = {"first": "O", "seed": 2, "method": "q-learning", "start": "random", "games": 9}
    others |= {"learning_rate": 0.5, "exploration": 0.9, "methodical": 0.1, "check_every": 7}
    others |= {"teacher": "optimal", "game": SMALL}
    of_stopping = {"format", "name", "stop", "stable_games", "stable_variance"}
    assert set(others) == set(TrainingConfig.model_fields) - of_stopping
    usual, refused = outcome(), set()
    for key, value in others.items():
        try:
            assert outcome(**{key: value}) != usual
        except InputError as error:
            assert f"{key} would change nothing" in str(error)
            refused.add(key)
    assert refused == ({"teacher", "methodical"} if method == "td-self-play" else set())


def test_a_large_founder_breeds_and_brings_its_ties():
    founder = load_player("evolved-connect-four-5x4")
    settings = {"game": founder.game, "grammar": {"rules": "facts"}, "start_from": founder}
    config = make_plan(find_config(settings)).base
    assert config.grammar.ties == founder.ties != ()
    search = make_evolution(config, Plugins())
    search.step()
    assert [one.genome for one in search.population] == [search.problem.genome(founder)]
    with pytest.raises(InputError, match=r"start_from: .* grammar\.ties"):
        bpevo.evolve(settings, overrides={"grammar.ties": []})


@pytest.mark.parametrize("name", ["row", "lines_through", "odd_row", "O_lines_lacking_1"])
def test_a_founders_condition_keeps_its_meaning(name):
    game = load_game("connect-four:columns=5,rows=4")
    problem = make_problem(GameSettings(game=game, grammar={"rules": "facts"}))
    language, accepted = problem.judge.vocabulary, 0
    positions = [game.start("O")]
    for turn in range(12):
        moves = positions[-1].moves()
        positions.append(positions[-1].after(moves[turn // 4 % len(moves)]))
    moves = [(position, move) for position in positions for move in position.moves()]
    for sign in COMPARISONS:
        for value in range(-1, 8):
            condition = Condition.on(Fact(name), sign, value)
            try:
                read = language.conditions(language.rule([condition]))
            except InputError as error:
                assert str(condition) in str(error)
                continue
            accepted += 1
            for move in moves:
                assert condition.holds(*move) == all(own.holds(*move) for own in read)
    assert accepted > 10


def test_a_founder_may_play_the_bottom_row():
    founder = Player(load_game(SMALL), (move_rule([parse_condition("row == 1")], 1),))
    changes = {"start_from": founder, "simplify": False}
    run = bpevo.evolve(game=SMALL, generations=0, overrides=changes)
    assert list(map(str, run.champion.contexts[0].conditions)) == ["row < 2"]


def cost(weight, player, score):
    return score.errors + weight * score.size


class Cost:
    def __init__(self, weight):
        self.weights = {"size": weight}

    def __call__(self, player, score):
        return cost(self.weights["size"], player, score)


def from_source(text):
    exec(text, names := {})
    return names["own"]


@pytest.mark.parametrize(
    "make",
    [
        lambda n: {"fitness": partial(cost, n)},
        lambda n: {"fitness": lambda player, score: cost(n, player, score)},
        lambda n: {"fitness": lambda player, score, n=n: cost(n, player, score)},
        lambda n: {"fitness": Cost(n)},
        lambda n: {"fitness": Cost(n).__call__},
        lambda n: {"fitness": from_source(f"def own(player, score): return {n}")},
        lambda n: {"fitness": from_source(f"N = [{n}]\nf = lambda: N[0]\nown = lambda *_: f()")},
        lambda n: {"objectives": [Cost(0), Cost(n)]},
        lambda n: {"operators": [lambda player, random: n and player]},
        lambda n: {"selection": lambda population, count: population[:n], "seeds": [1]},
    ],
)
def test_a_run_resumes_only_with_the_same_functions(make):
    bpevo.evolve(BRIEF, out="run", **make(1))
    with pytest.raises(InputError, match="other plugins"):
        bpevo.evolve(BRIEF, out="run", resume=True, generations=2, **make(2))
    bpevo.evolve(BRIEF, out="run", resume=True, generations=2, **make(1))


def test_a_function_that_counts_its_calls_is_still_the_same():
    calls = []

    def counting(player, score):
        calls.append(score.size)
        return score.errors

    for generations in (1, 2, 3):
        run = bpevo.evolve(BRIEF, resume=True, generations=generations, fitness=counting)
    assert run.generations == 3


def test_each_flag_of_a_command_is_a_keyword(root):
    manual = (root / "docs/reference/commands.md").read_text()
    sections = dict(re.findall(r"(?ms)^## (\w+)\n(.*?)(?=^## )", manual))
    names = [name for name in sections if name in bpevo.__all__]
    assert len(names) >= 7
    for name in names:
        flags = set(re.findall(r"(?m)^\| `--([\w-]+)", sections[name]))
        flags |= set(re.findall(r"`--([\w-]+)", sections[name].partition("Shared:")[2]))
        wanted = {{"set": "overrides"}.get(flag, flag.replace("-", "_")) for flag in flags}
        taken = inspect.signature(getattr(bpevo, name)).parameters
        assert wanted - {"json"} - set(taken) == set(), name
