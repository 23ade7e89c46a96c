import random
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import bpevo
from bp import Event
from games import load_game
from players import Context, Player, Step, Term, Thread, load_player
from verification.play.sampling import start_game

HOSTILE = '"""\nraise SystemExit(7) # {{ 1 }} \\ é'


def popper():
    steps = (
        Step(wait=(Term("X", 0), Term("pop_X", 1))),
        Step(request=(Term("pop_O", 1),), priority=1.5),
    )
    threads = (Thread(steps, repeat=True, name=HOSTILE), Thread(steps, name="sync"))
    context = Context(
        ("class", "O"), ((1, 4), (5, 2)), threads, (Term("playable", 0),), True, "thread"
    )
    game = load_game("connect-four-pop:columns=3,rows=2,connect=3,move_limit=9,double=popper-loses")
    return Player(game, (context, *load_player("random", game).contexts), HOSTILE, "O")


def sample(cases, name):
    if name == "popper":
        return popper()
    name, _, game = name.partition(" on ")
    return load_player(cases / "players" / f"{name}.yaml", game or None)


@pytest.mark.parametrize("name", ["classic", "stalls", "popper"])
def test_an_exported_module_verifies_to_the_same_figures(cases, name):
    player = sample(cases, name)
    Path("exported.py").write_text(bpevo.export(player))
    own, exported = bpevo.verify(player), bpevo.verify("exported.py:player")
    for key, value in own.to_json().items():
        if key not in ("player", "engine", "size", "states"):
            assert getattr(exported, key) == (
                pytest.approx(value) if type(value) is float else value
            )


@pytest.mark.parametrize(
    "name",
    [
        "wide",
        "gravity",
        "popper",
        "conditions on misere-tic-tac-toe",
        "textbook on cumulative-tic-tac-toe",
    ],
)
def test_an_exported_program_plays_the_same_on_real_bppy(cases, name):
    player = sample(cases, name)
    Path("exported.py").write_text(bpevo.export(player, to="bppy"))
    build, choices = runpy.run_path("exported.py")["build"], random.Random(1)
    for first in "XO" * 8:
        theirs = build(first)
        theirs.setup()
        with start_game(player, first) as ours:
            while True:
                selectable = theirs.event_selection_strategy.selectable_events(theirs.tickets)
                events = {Event(event.name, event.data.get("cell")): event for event in selectable}
                assert events.keys() == set(ours.selectable())
                if not events:
                    break
                theirs.advance_bthreads(
                    theirs.tickets, events[ours.step(choices.choice(ours.selectable()))]
                )


def test_the_bppy_program_stands_alone(command):
    assert command("export", "classic", "--to", "bppy", "--out", "game.py").returncode == 0
    assert command("export", "classic", "--out", "game.py").returncode == 2
    imports = [
        line
        for line in Path("game.py").read_text().splitlines()
        if line.startswith(("from", "import"))
    ]
    assert imports == ["from bppy import ("]
    output = subprocess.check_output([sys.executable, "game.py"], text=True)
    assert "O wins" in output or "draw" in output
