"""One player for several games: evolved, stored, verified, and taken to a larger game."""

import json
from pathlib import Path

import pytest

import bpevo
from games import load_game
from players import Player, move_rule, parse_condition

GAMES = """
from piles import Pile

class Heap(Pile):
    def __init__(self, stones, name=None):
        self.stones, self.name = stones, name or f"heap of {stones}"

    def start(self, first):
        return first, self.stones

class Wordy(Heap):
    def facts(self, state):
        return {**super().facts(state), "left": str(state[1])}

class Blind(Heap):
    def facts(self, state):
        return {"left": state[1]}

five, six, eight, large = Heap(5), Heap(6), Heap(8), Heap(100)
good_twin, bad_twin = Heap(5, "twin"), Heap(6, "twin")
wordy, blind = Wordy(7), Blind(7)
"""
FAMILY = ["heaps.py:five", "heaps.py:eight"]
ENDLESS = {"stop.target": "none", "population": 8}


@pytest.fixture(autouse=True)
def _game_files(cases):
    Path("piles.py").write_text((cases / "piles.py").read_text())
    Path("heaps.py").write_text(GAMES)


def flags(*names):
    return [word for name in names for word in ("--game", f"heaps.py:{name}")]


def evolve(out, game=FAMILY, **options):
    return bpevo.evolve("own-game", game=game, first="O", out=out, **options)


def test_a_run_names_its_games_and_opens_only_with_all_of_them(command):
    done = command("evolve", "own-game", *flags("five", "eight"), "--first", "O", "--out", "run")
    claim = "proven optimal on heap of 5 and heap of 8. Nothing is claimed for any other game."
    assert claim in " ".join(done.stdout.split())
    assert claim in Path("run/report.html").read_text()
    run = bpevo.load_run("run", FAMILY[::-1])
    assert run.to_json()["proven_on"] == ["heap of 5", "heap of 8"]
    assert run.more_games[0].engines == {"rules": "finished", "runtime": "finished"}
    assert command("report", "run", *flags("five", "eight")).returncode == 0
    assert "2 games, among them 'heap of 8'" in command("report", "run", *flags("five")).stderr
    with pytest.raises(bpevo.InputError, match="was run on heap of 5 and heap of 8, not on"):
        bpevo.load_run("run", [*FAMILY, "heaps.py:six"])
    with pytest.raises(bpevo.InputError, match="'heap of 8' is a game in Python"):
        bpevo.evolve("run/config.yaml", game=FAMILY[0], out="again")
    assert bpevo.evolve(run.config, out="again").champion.contexts == run.champion.contexts


def test_a_champion_that_fails_in_one_game_is_claimed_only_for_the_others(no_report):
    # It leaves three stones or none, which wins the small game and no larger one.
    rules = [move_rule([parse_condition(f"after(left) == {left}")], 1) for left in (0, 3)]
    founder = Player(load_game(FAMILY[0]), tuple(rules))
    overrides = {"start_from": founder, "population": 1, "simplify": False}
    run = evolve("run", generations=0, overrides=overrides)
    stored = json.loads(Path("run/result.json").read_text())
    assert run.verification.optimal
    assert (stored["proven_on"], stored["optimal"], run.success) == (["heap of 5"], False, False)
    assert "on heap of 5, but not on heap of 8." in " ".join(str(run).split())
    _, outcome, banner, *_ = run._repr_html_().split('<section class="verdict')
    assert outcome.startswith('">') and "misses the target" in outcome
    assert banner.startswith('">') and "but not on heap of 8" in banner


def test_a_run_tells_games_of_one_name_apart(no_report):
    twins = ["heaps.py:good_twin", "heaps.py:bad_twin"]
    assert "as O in twin (game 1), O opening" in str(evolve("run", twins))
    with pytest.raises(bpevo.InputError, match=r"X can force a win in twin \(game 2\)"):
        evolve("refused", twins, overrides={"stop.target": "always-wins"})


def test_a_family_is_resumed_and_sent_to_workers(monkeypatch, no_report):
    whole = evolve("whole", generations=4, overrides=ENDLESS)
    monkeypatch.setattr("bpevo.experiments.batch.jobs.START_METHOD", "spawn")
    evolve("batch", generations=2, overrides=ENDLESS, seeds="1", workers=2)
    batch = evolve("batch", generations=4, overrides=ENDLESS, seeds="1-2", resume=True)
    assert [row["error"] for row in batch.runs] == [None, None]
    assert batch.load(batch.runs[0]).champion.contexts == whole.champion.contexts
    assert bpevo.load_run("batch", FAMILY) == batch
    with pytest.raises(bpevo.InputError, match="heap of 8"):
        evolve("whole", FAMILY[0], generations=5, overrides=ENDLESS, resume=True)


@pytest.mark.parametrize(
    ("other", "difference"),
    [
        ("heaps.py:blind", "'heap of 7' have different facts: only 'heap of 5' has 'left mod 3'"),
        ("heaps.py:wordy", "'heap of 7' have different facts: 'left' is another kind of value"),
        ("tic-tac-toe", "'tic-tac-toe' have different facts: only one of them is a board"),
    ],
)
def test_games_whose_facts_differ_are_refused_by_name(other, difference):
    with pytest.raises(bpevo.InputError, match=f"'heap of 5' and {difference}"):
        evolve("run", ["heaps.py:five", other])
    assert not Path("run").exists()


def test_verify_gives_a_verdict_for_each_game(command):
    arguments = "verify", "minimax", "--first", "O", *flags("good_twin", "bad_twin")
    done = command(*arguments, "--require", "always-wins", "--json")
    assert done.returncode == 1
    assert [one["always_wins"] for one in done.json["games"]] == [True, False]
    assert (done.json["optimal"], done.json["always_wins"]) == (True, False)
    assert "PROVEN OPTIMAL: minimax as O in twin (game 2)" in command(*arguments).stdout
    stopped = command("verify", "minimax", *flags("five", "large"), "--max-states", 50, "--json")
    assert [one["basis"] for one in stopped.json["games"]] == ["exhaustive", "incomplete"]
    assert (stopped.returncode, stopped.json["optimal"]) == (3, None)
    assert command("report", "minimax", *flags("five", "six")).returncode == 0
    assert "heap of 6" in Path("report.html").read_text()


def test_a_champion_plays_a_larger_game_unchanged(command, no_report):
    evolve("run")
    done = command("verify", "run", *flags("large"), "--require", "always-wins")
    assert done.returncode == 0 and "here plays 'heap of 100' unchanged" in done.stderr
    assert bpevo.agent("run", "heaps.py:large").choices([]) == ["O:take 1"]
    refused = command("verify", "run", *flags("five"), "--game", "tic-tac-toe")
    assert refused.returncode == 2 and "The game: tic-tac-toe, number 2" in refused.stderr
    assert command("export", "run", *flags("large")).returncode == 0


def test_no_command_drops_a_repeated_flag(command):
    for name in ("compare", "explain", "play", "export", "train"):
        done = command(name, "classic", *flags("five", "six"))
        assert done.returncode == 2 and "--game is repeated" in done.stderr
    assert "--seed is repeated" in command("evolve", "quickstart", "--seed=1", "--seed=2").stderr
    for call in (bpevo.explain, bpevo.agent, bpevo.export):
        with pytest.raises(bpevo.InputError, match="give one game here"):
            call("random", game=FAMILY)
