"""Controllers and plants in every command but `evolve`."""

import enum
import html
import json
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import bp
import bpevo
from bp import Program
from bpevo.reports.controllers import comparison_table, figure_rows
from bpevo.subjects.plant import ControllerComparison, as_plant
from verification.plants.verdict import ControllerVerdict

EXACT = """name: exact
rules:
- {name: room, block: start1, when: "since(finish1, start2)"}
- {name: work, block: start2, when: "not since(finish1, start2)"}
"""
PLANT = ("--plant", "factory.py")


@pytest.fixture(autouse=True)
def _files(cases, _own_folder):
    shutil.copy(cases / "factory.py", ".")
    Path("exact.yaml").write_text(EXACT)
    Path("lax.yaml").write_text("rules: []\n")


def test_verify_proves_a_file_and_a_live_program_can_include_it(command):
    done = command("verify", "exact.yaml", *PLANT, "--require", "maximal", "--json")
    keys = "safe", "nonblocking", "maximal", "states", "transitions", "best_states"
    assert [done.json[key] for key in keys] == [True, True, True, 6, 8, 6]
    assert (done.returncode, done.json["counterexample"]) == (0, None)
    program = as_plant("factory.py").program
    program.include(bpevo.controller("exact.yaml"))
    assert len(program.run(seed=1, max_steps=200)) == 200


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("factory.py", 0, "start1 is blocked by controller, without need"),
        ("factory.py --require maximal", 1, "Not proven: maximal"),
        ("lax.yaml", 1, "UNSAFE"),
        ("exact.yaml --max-states 3", 3, "NO VERDICT"),
        ("factory.py:pushy", 2, "requests start1"),
        ("exact.yaml --controllable start1", 2, "blocks start2, which is not controllable"),
        ("classic", 2, "classic is a game's player"),
        ("exact.yaml --first O", 2, "--first is for games"),
        ("exact.yaml --require never-loses", 2, "is for players"),
    ],
)
def test_verify_exits_by_its_verdict(command, arguments, status, words):
    done = command("verify", *arguments.split(), *PLANT)
    assert done.returncode == status
    assert words in done.stdout + done.stderr


@pytest.mark.parametrize("name", ["verify", "report", "play", "compare classic"])
def test_a_controller_without_its_plant_is_told_so(command, name):
    done = command(*name.split(), "exact.yaml")
    assert done.returncode == 2
    assert "exact.yaml is a controller" in done.stderr


def test_compare_shows_what_each_gives_up(command):
    result = bpevo.compare("exact.yaml", "factory.py", plant="factory.py")
    exact, cautious = result.figures.values()
    assert (exact.given_up, cautious.given_up) == (0, 0.5)
    assert list(map(str, cautious.needless_block.trace)) == ["start1", "finish1", "start2"]
    assert "Shortest needless block of factory.py" in str(result)
    assert "Shortest needless block of factory.py" in result._repr_html_()
    assert str(result).startswith("exact is best: it alone is proven safe, nonblocking and maximal")
    assert result.to_json()["best"] == ["exact"]


def verdict_of(safe=True, maximal=False, given_up=0.5, size=None):
    figures = {"given_up": given_up, "best_transitions": 8, "size": size}
    return ControllerVerdict("c", "p", safe, safe, maximal, **figures)


BEST, HALF, MOST = verdict_of(maximal=True, given_up=0), verdict_of(), verdict_of(given_up=0.25)
UNSAFE, UNKNOWN = verdict_of(safe=False, given_up=0), verdict_of(safe=None, maximal=None)


@pytest.mark.parametrize(
    ("a", "b", "best", "words"),
    [
        (UNSAFE, HALF, "b", "b is best: it alone is safe and nonblocking"),
        (HALF, MOST, "b", "b is best: of those that are safe and nonblocking it gives up least"),
        (HALF, HALF, "ab", "a and b tie: each is safe and nonblocking, and gives up 4 of"),
        (replace(BEST, size=9), replace(BEST, size=4), "ab", "The smallest is b, 4 against 9."),
        (BEST, UNKNOWN, "a", "With a whole verdict, b might tie with it."),
        (HALF, UNKNOWN, "", "No controller can be named best: there is no whole verdict on b."),
        (UNSAFE, UNSAFE, "", "No controller is fit for use"),
    ],
)
def test_a_comparison_names_the_best_only_where_that_is_known(a, b, best, words):
    comparison = ControllerComparison("p", {"a": a, "b": b})
    assert comparison.best == list(best)
    assert words in " ".join(str(comparison).split())


def test_explain_needs_no_plant_and_measures_with_one(command):
    assert "room: Block start1 while" in command("explain", "exact.yaml").stdout
    room, _ = command("explain", "exact.yaml", *PLANT, "--json").json["rules"]
    assert (room["blocks"], room["alone"], room["needless"]) == (2, 2, 0)
    assert (room["trace"], room["event"]) == (["start1", "finish1"], "start1")


def test_an_exported_controller_is_verified_like_its_file(command):
    assert command("export", "exact.yaml", "--out", "guard.py").returncode == 0
    assert bpevo.verify("guard.py", plant="factory.py").maximal


def test_a_report_keeps_the_users_text_as_text():
    Path("odd.yaml").write_text(EXACT.replace("room", "<b>room"))
    page = bpevo.report("odd.yaml", plant="factory.py").read_text()
    assert "PROVEN SAFE, NONBLOCKING AND MAXIMAL" in page
    assert "&lt;b&gt;room" in page
    assert "<b>" not in page


def test_controllable_events_are_split_outside_brackets(root):
    plant = as_plant(f"{root}/examples/philosophers.py:naive", ["take(0, _),put(1, 2)", "'a,b'"])
    events = [("take", (0, 1)), ("put", (1, 2)), ("a,b", None), ("take", (1, 1))]
    assert [plant.can_block(bp.Event(*event)) for event in events] == [True, True, True, False]


def test_a_failed_check_points_to_evolve(command):
    shutil.copy("factory.py", "my line.py")
    advice = shlex.split(command("check", "my line.py").stdout.splitlines()[-1])
    assert advice[:5] == ["bpevo", "evolve", "controller", "--plant", "my line.py"]
    assert command("check", "my line.py", "--json").json["verdict"] == "violated"


def test_init_writes_a_config_that_waits_for_its_plant(command):
    assert "--plant" in command("init", "--from", "controller").stdout
    written = Path("experiment.yaml").read_text()
    assert "lookahead: false" in written
    assert "game:" not in written
    assert "needs a plant" in command("evolve", "experiment.yaml").stderr


def test_a_plant_that_fails_at_its_start_says_so():
    def broken():
        raise AssertionError("no fuel")
        yield

    program = Program()
    program.add(broken)
    with pytest.raises(bpevo.NoController, match="no fuel"):
        bpevo.evolve("controller", plant=bpevo.Plant(program, "fire"))


@pytest.mark.parametrize("name", ["explain", "compare lax.yaml", "report"])
def test_max_states_stops_a_proof_and_is_refused_without_one(command, name):
    done = command(*name.split(), "exact.yaml", *PLANT, "--max-states", "3")
    shown = Path("report.html").read_text() if name == "report" else done.stdout
    assert "NO VERDICT" in shown
    done = command(*name.replace("lax.yaml", "random").split(), "classic", "--max-states", "3")
    assert (done.returncode, "--max-states is only for" in done.stderr) == (2, True)


def test_only_a_maximal_controller_is_said_to_give_up_nothing():
    def cautious_once():
        yield bp.sync(wait_for=bp.Event("finish1"), block=bp.Event("start2"))
        yield bp.sync(wait_for=bp.Event("finish2"), block=bp.Event("start1"))
        while True:
            yield bp.sync(wait_for=bp.Event("finish1"), block=bp.Event("start2"))
            yield bp.sync(wait_for=bp.Event("start2"), block=bp.Event("start1"))

    found = bpevo.compare("exact.yaml", "lax.yaml", cautious_once, "factory.py", plant="factory.py")
    assert [row[6] for row in comparison_table(found).rows[:4]] == [
        "0%",
        "-",
        "at times",
        "50.00%",
    ]
    rows = [dict(figure_rows(verdict)) for verdict in found.figures.values()]
    assert [own.get("gives up") for own in rows] == [
        None,
        None,
        "no transition for good, but it blocks some on certain runs",
        "4 of the best controller's 8 transitions (50.00%)",
    ]
    assert rows[1]["safe"] == "no: a failure or a deadlock can be reached"
    for shown in (str(found), found._repr_html_()):
        for term in ("is safe if", "is nonblocking if", "is maximal if", "Size is"):
            assert term in shown


def test_explain_measures_the_rules_of_an_unsafe_controller_under_their_own_names():
    Path("half.yaml").write_text("rules: [{name: first, block: start1}]\n")
    [rule] = bpevo.explain("half.yaml", plant="factory.py").rules
    assert (rule["name"], rule["blocks"], rule["needless"]) == ("first", 1, 1)


class Color(enum.Enum):
    RED = 1
    BLUE = 2


def test_rules_spell_events_as_the_plants_traces_do():
    def painter():
        while True:
            event = yield bp.sync(request=[bp.Event("paint", color) for color in Color])
            assert event.data is Color.BLUE

    program = Program()
    program.add(painter)
    plant = bpevo.Plant(program, "paint(Color.RED)")
    Path("rules.yaml").write_text(
        "rules:\n- block: paint(Color.RED)\n  when: not since(paint('RED'), paint('BLUE'))\n"
    )
    sentence = (
        "Block paint(Color.RED) while paint(Color.RED) has not happened since paint(Color.BLUE)."
    )
    explanation = bpevo.explain("rules.yaml", plant=plant)
    assert explanation.rules[0]["sentence"] == sentence
    assert explanation.guards[0]["events"] == ["paint(Color.RED)"]
    stored = json.loads(json.dumps(explanation.verification.to_json()))
    assert type(explanation.verification).from_json(stored) == explanation.verification
    page = bpevo.report("rules.yaml", plant=plant).read_text()
    for text in (str(explanation), page, bpevo.export("rules.yaml", to="c", plant=plant)):
        assert "Block paint(Color.RED) while" in text
        assert "'RED'" not in html.unescape(text)
