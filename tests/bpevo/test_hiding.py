"""Entities and events that no sensor reports."""

import shutil
from pathlib import Path

import pytest

import bpevo
from bp import Event, Program, named, sync
from bpevo.subjects.plant_export import ExportWarning
from bpfiles import InputError
from bpfiles.models.reading import read_model
from players.plants.hidden import hidden_in, hidden_in_model, warnings_on_hiding
from players.plants.patterns import Pattern

BRIEF = {"stop.patience": 3}


def evolve(plant, hide, overrides=(), **options):
    changes = BRIEF | dict(overrides)
    return bpevo.evolve("controller", plant=plant, hide=hide, overrides=changes, **options)


def facts_of(run):
    return {str(fact) for rule in run.champion.rules for fact in rule.readings()}


def press():
    """A door opens and shuts by chance, and nothing but its entity tells which."""

    def work():
        while True:
            yield sync(request=[Event("swing", "open"), Event("swing", "shut"), Event("strike")])

    def swing(context, event):
        context.update("cell.door", at=event.data)

    def strike(context, event):
        context.update("cell.ram", hurt=context["cell.door"].at == "open")

    program = Program()
    program.entity("cell.door", "part", at="shut")
    program.entity("cell.ram", "part", hurt=False)
    program.query("ajar", lambda part: part.id == "cell.door" and part.at == "open", kind="part")
    program.effect("swing", swing)
    program.effect("strike", strike)
    program.always("nobody is hurt", lambda context: not context["cell.ram"].hurt)
    program.add(work)
    return bpevo.Plant(program, named("strike"))


@pytest.mark.usefixtures("no_report")
def test_rules_remember_events_in_place_of_a_hidden_entity():
    assert facts_of(evolve(press(), ())) <= {'context["cell.door"].at', 'count("ajar")'}
    # The query and the look-ahead at the ram would both give the door away.
    run = evolve(press(), "cell.door", {"grammar.lookahead": True})
    assert run.verification.maximal
    assert all(fact.memory for rule in run.champion.rules for fact in rule.readings())
    assert "Hidden from the rules: cell.door." in str(run)
    assert bpevo.load_run(run.folder, plant=press()).config.grammar.hide == ("cell.door",)


@pytest.mark.usefixtures("no_report")
@pytest.mark.parametrize("hide", ["cell,swing", ["*door", 'swing("open")']])
def test_a_run_shows_the_states_that_cannot_be_told_apart(hide):
    run = evolve(press(), hide)
    assert (run.stopped_by, run.verification.safe, run.success) == ("obstacle", True, False)
    assert run.obstacle.splitlines()[1:] == [
        "  strike is safe after the start",
        "  strike must be blocked after swing('open')",
        '  how they differ: cell.door.at is "shut" against "open"',
    ]


def test_the_flag_hides_an_event_from_what_rules_remember(command, cases):
    shutil.copy(cases / "factory.py", ".")
    flags = "--plant", "factory.py", "--set", "stop.patience=3", "--json"
    done = command("evolve", "controller", *flags, "--hide", "finish1")
    assert (done.returncode, done.json["twins"]["event"]) == (1, "start2")
    done = command("evolve", "controller", *flags, "--hide", "finnish1")
    assert (done.returncode, "did you mean 'finish1'?" in done.stderr) == (2, True)
    assert "needs a plant" in command("evolve", "quickstart", "--hide", "finish1").stderr


def test_a_founder_may_not_read_what_is_hidden():
    Path("old.yaml").write_text("rules: [{block: strike, when: 'count(ajar) == 1'}]")
    with pytest.raises(InputError, match=r"old.yaml:1: .*count\(.ajar.\)"):
        evolve(press(), "cell.door", {"start_from": "old.yaml"})


@pytest.mark.parametrize(
    ("name", "entities", "events"),
    [
        ("a.arm", {"a.arm"}, set()),
        ("a.arm.*", set(), {"a.arm.up"}),
        ("a", {"a.arm", "a.belt"}, {"a.arm.up"}),
        ("*.belt", {"a.belt", "ab.belt"}, set()),
        ("7", {7}, set()),
    ],
)
def test_a_name_stands_for_itself_or_else_for_its_members(name, entities, events):
    hidden = hidden_in([name], ["a.arm", "a.belt", "ab.belt", 7], [Pattern("a.arm.up", None)])
    assert (hidden.entities, {event.name for event in hidden.events}) == (entities, events)


@pytest.mark.parametrize(
    ("names", "entities"),
    [
        (["line.lathe.finish"], {"Shelf"}),
        (["line.mill.finish"], set()),
        (["line.lathe"], {"line.lathe"}),
        (["line"], {"line.lathe", "line.mill", "Shelf"}),
    ],
)
def test_a_requirement_is_hidden_with_the_events_that_move_it(cases, names, entities):
    assert hidden_in_model(names, read_model(cases / "line.cif")).entities == entities


@pytest.mark.parametrize(("guard", "warns"), [("level > 0", False), ("true", True)])
def test_a_range_needs_its_hidden_variable_only_if_it_can_be_left(tmp_path, guard, warns):
    (tmp_path / "tank.cif").write_text(
        "plant tank: controllable drain; disc int[0..3] level = 3; location: initial; marked;"
        f" edge drain when {guard} do level := level - 1; end"
    )
    assert bool(warnings_on_hiding(["tank"], read_model(tmp_path / "tank.cif"))) == warns


@pytest.mark.usefixtures("no_report")
def test_a_model_is_controlled_without_its_hidden_automata(cases):
    shutil.copy(cases / "line.cif", ".")
    run = evolve("line.cif", "line.lathe,lamp")
    assert (run.verification.maximal, facts_of(run)) == (True, {"Shelf.at"})
    run = evolve("line.cif", "line.lathe.finish")
    assert "Shelf.at" not in facts_of(run)
    shown = " ".join(str(run).split())
    assert "a controller also loses track of Shelf." in shown
    assert "line.cif:27: to hold back line.mill.start, requirement Shelf reads what is hid" in shown
    assert run.verification.maximal  # It remembers the starts instead.
    run = evolve("line.cif", "line")
    assert (run.verification.safe, run.success) == (True, False)
    assert run.obstacle.endswith('how they differ: Shelf.at is "bare" against "full"')


@pytest.mark.usefixtures("no_report")
def test_verify_and_export_say_where_a_requirement_needs_what_a_run_hid(root, command):
    shutil.copy(root / "examples" / "cell.cif", ".")
    run = evolve("cell.cif", "door", out="blind")
    warnings = run.verification.warnings
    assert warnings[0].endswith("needs door.closed reads what is hidden: door.at")
    assert bpevo.verify(run, plant="cell.cif").warnings == warnings
    assert bpevo.explain("blind", plant="cell.cif").verification.warnings == warnings
    assert "what is hidden: door.at" in command("verify", "blind", "--plant", "cell.cif").stdout
    caution = "Hidden from the rules, but needed here for the requirements: door.at"
    with pytest.warns(ExportWarning, match=caution):
        assert caution in bpevo.export(run, plant="cell.cif", to="c")
    done = command("export", "blind", "--plant", "cell.cif", "--to", "st")
    assert caution in done.stdout and caution in " ".join(done.stderr.split())
    # The rules can still be tried on a plant that has no such entity.
    Path("gate.cif").write_text(Path("cell.cif").read_text().replace("door", "gate"))
    assert bpevo.verify("blind", plant="gate.cif").warnings == ()
