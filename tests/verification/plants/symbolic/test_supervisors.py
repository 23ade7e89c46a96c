"""Plants on diagrams: their limits, their samples, their audit, and the choice of the engine."""

from random import Random

import pytest

from bp import Event, Program, ProgramError, in_context, named, sync
from bpfiles.budget import LimitReached
from bpfiles.errors import InputError
from players.controllers import BlockingRule, Controller
from players.plants.conditions import parse_plant_condition
from players.plants.patterns import parse_pattern
from verification import Plant
from verification.plants import engines
from verification.plants.listed.best import BestController
from verification.plants.plant import load_plant
from verification.plants.symbolic import learning, models, proving, rules
from verification.plants.symbolic.supervisor import Supervisor
from verification.plants.verifying import verify_controller

pytestmark = pytest.mark.usefixtures("quick_audit")

LINE = """
controllable start, take; uncontrollable finish;
plant machine:
  location idle: initial; marked; edge start goto busy;
  location busy: edge finish goto idle;
end
requirement buffer:
  disc int[0..2] parts = 0;
  location: initial; marked parts = 0;
    edge finish when parts < 2 do parts := parts + 1;
    edge take when parts > 0 do parts := parts - 1;
end
"""


@pytest.fixture
def plant_from(tmp_path):
    def load(text, name="line.cif", controllable=None):
        (tmp_path / name).write_text(text)
        return load_plant(tmp_path / name, controllable).afresh()

    return load


def blocking(event, *conditions):
    when = tuple(map(parse_plant_condition, conditions))
    return Controller((BlockingRule((parse_pattern(event),), when),))


def test_a_rule_is_proven_and_says_what_it_prevents(plant_from):
    verdict = verify_controller(blocking("start", "buffer.parts == 2"), plant_from(LINE))
    assert (verdict.maximal, verdict.states, verdict.transitions) == (True, 5, 7)
    assert "where 1 rule of 1 blocked" in verdict.rests_on[-1]
    prevents = verdict.rules[0].prevents
    assert prevents.message.endswith("requirement buffer does not allow finish")
    assert prevents[2:] == (("start", "finish") * 2, "start", ("finish",))


def test_a_counterexample_fails_on_the_runtime(plant_from):
    plant = plant_from(LINE)
    failure = verify_controller(Controller(), plant).counterexample
    assert len(failure.trace) == 6
    with pytest.raises(ProgramError, match="requirement buffer does not allow finish"):
        plant.program.replay(failure.trace)


def test_samples_are_all_decisions_if_those_are_few(plant_from):
    best = plant_from(LINE).best_controller()
    facts = best.facts(looks_ahead=True)
    points = best.sample(100, Random(0), facts)
    assert len(points.events) == best.decision_count == 6
    [blocked] = points.codes[points.must_block].tolist()
    values = [domain[code] for domain, code in zip(facts.values(), blocked, strict=True)]
    assert values == ["idle", 2, "busy", 2]
    assert len(best.sample(3, Random(0), facts).events) == 3
    [rule] = blocking("start", "buffer.parts >= 1").rules
    [start] = points.events[points.must_block].tolist()
    among = best.points({start: best.blocked_by(rule, start)}, 100, Random(0), facts)
    assert sorted(among.must_block.tolist()) == [False, True]


@pytest.mark.parametrize(
    ("owner", "name", "wrong", "what"),
    [
        (models, "applied", lambda sign, *values: 2, "buffer.parts"),
        (models, "_COMPARISONS", dict.fromkeys(models._COMPARISONS, int.__ne__), "can be selected"),
        (rules, "where", lambda encoding, test, cases: cases[2], "whether start can be selected"),
        (
            models,
            "SymbolicGoal",
            lambda name, states, goal=models.SymbolicGoal: goal(name, states | ~states),
            "met",
        ),
    ],
    ids=["update", "guard", "rule", "marking"],
)
def test_the_audit_catches_a_wrong_translation(plant_from, monkeypatch, owner, name, wrong, what):
    monkeypatch.setattr(owner, name, wrong)
    plant = plant_from(LINE.replace("when parts < 2", "").replace("parts > 0", "parts > 1"))
    verdict = verify_controller(blocking("start", "buffer.parts >= 1"), plant)
    assert (verdict.safe, verdict.maximal) == (None, None)
    assert "the runtime and the diagrams disagree" in verdict.reason and what in verdict.reason


def test_the_audit_is_aimed_at_a_rule_that_random_runs_do_not_reach(plant_from):
    plant = plant_from(LINE.replace("2", "90"))
    verdict = verify_controller(blocking("start", "buffer.parts == 90"), plant)
    assert verdict.maximal and "5 runs" in verdict.rests_on[-1]
    assert "where 1 rule of 1 blocked" in verdict.rests_on[-1]


def test_bad_initial_states_are_counted_and_replayed(plant_from):
    text = LINE.replace("parts = 0;\n  location:", "parts in any;\n  location:")
    plant = plant_from(text.replace("location busy:", "location busy: initial;"))
    obstacle = plant.best_controller().obstacle()
    assert "impossible from 1 of the 6 initial states" in obstacle.message
    with pytest.raises(ProgramError, match="does not allow finish"):
        plant.program.replay(obstacle.trace)


def test_hidden_entities_give_twins_and_a_safe_controller(plant_from):
    lamp = """plant lamp: location off: initial; marked; edge finish goto on;
              location on: marked; edge finish; edge take when buffer.parts = 1 goto off;
              edge take when buffer.parts = 2; end"""
    best = plant_from(LINE + lamp).best_controller()
    assert best.on_visible(["lamp"]) == (best, None)
    safe, (event, allowed_after, blocked_after) = best.on_visible(["buffer"])
    assert (event.name, len(allowed_after), len(blocked_after)) == ("start", 2, 4)
    assert (best.states, safe.states) == (5, 3)
    (rule,) = blocking("start", 'lamp.at == "on"').rules
    start = safe.plant.events.index(event)
    blocked = safe.blocked([{start: safe.blocked_by(rule, start)}])
    assert blocked == safe.must_block


def test_the_fingerprint_follows_the_behaviour_and_not_the_order(plant_from, monkeypatch):
    own = plant_from(LINE).best_controller().fingerprint
    assert not plant_from(LINE.replace("2", "3")).has_fingerprint(own, None)
    monkeypatch.setattr(models, "_order_of", lambda model: [1, 0])
    assert plant_from(LINE).has_fingerprint(own, None)
    assert plant_from(LINE).has_fingerprint(plant_from(LINE).listed_controller().fingerprint, None)


OVEN = """
plant oven:
  controllable open; uncontrollable flip, shut;
  disc bool hot;
  location closed: initial; marked; edge open goto opened; edge flip do hot := not hot;
  location opened: edge shut goto closed;
end
requirement oven.shut needs not oven.hot;
"""


def test_the_fingerprint_sees_an_edit_that_keeps_the_numbers_of_states_and_steps(plant_from):
    own = plant_from(OVEN).best_controller()
    edited = plant_from(OVEN.replace("needs not", "needs"))
    other = edited.best_controller()
    assert (other.states, other.transitions) == (own.states, own.transitions)
    assert not edited.has_fingerprint(own.fingerprint, None)
    reworded = plant_from(
        OVEN.replace("oven.shut needs not oven.hot", "oven.hot disables oven.shut")
    )
    assert reworded.has_fingerprint(own.fingerprint, None)


def test_a_misspelt_location_gets_a_warning(plant_from):
    verdict = verify_controller(blocking("oven.open", 'oven.at != "closd"'), plant_from(OVEN))
    [warning] = verdict.warnings
    assert warning.endswith("oven.at: unknown value 'closd'; did you mean 'closed'?")
    right = blocking("oven.open", 'oven.at != "opened"')
    assert not verify_controller(right, plant_from(OVEN)).warnings


def test_an_order_that_fails_its_trial_is_not_the_end(plant_from, monkeypatch):
    monkeypatch.setattr(engines, "_TRIAL_WORK", 0)
    assert verify_controller(blocking("start", "buffer.parts == 2"), plant_from(LINE)).maximal


def test_traces_that_are_too_costly_do_not_cost_the_verdict(plant_from, monkeypatch):
    monkeypatch.setattr(proving, "_NODES_IF_CORRECT", 0)
    verdict = verify_controller(blocking("start", "buffer.parts == 2"), plant_from(LINE))
    assert verdict.maximal and not verdict.rules and "left out" in verdict.warnings[0]


def test_a_memory_is_proven_on_listed_states_or_not_at_all(plant_from):
    remembering = blocking("start", "surplus(finish, take) == 2")
    assert verify_controller(remembering, plant_from(LINE)).maximal
    verdict = verify_controller(remembering, plant_from(LINE), max_states=3)
    assert verdict.safe is None and "remembers past events" in verdict.reason


def test_a_variable_with_too_many_values_is_listed(plant_from):
    best = plant_from(LINE.replace("0..2", "0..20000")).best_controller()
    assert isinstance(best, BestController) and best.states == 5


def test_nondeterminism_is_refused_only_where_it_is_reached(plant_from):
    second = LINE.replace("edge start goto busy;", "edge start goto busy; edge start when {};")
    with pytest.raises(InputError, match=r"line.cif:4: nondeterminism"):
        plant_from(second.format("buffer.parts = 1")).best_controller()
    wider = second.format("buffer.parts = 3").replace("0..2", "0..3")
    assert plant_from(wider).best_controller().states == 5


def net(tokens, arcs):
    places = "".join(
        f'<place id="{id}"><initialMarking><text>{n}</text></initialMarking></place>'
        for id, n in tokens.items()
    )
    names = sorted({end for arc in arcs for end in arc[:2]} - set(tokens))
    transitions = "".join(f'<transition id="{name}"/>' for name in names)
    links = "".join(
        f'<arc id="{a}-{b}" source="{a}" target="{b}">'
        f"<inscription><text>{n}</text></inscription></arc>"
        for a, b, n in arcs
    )
    kind = "http://www.pnml.org/version-2009/grammar/ptnet"
    page = f'<page id="g">{places}{transitions}{links}</page>'
    return f'<pnml><net id="n" type="{kind}">{page}</net></pnml>'


def test_the_bounds_of_places_grow_as_needed(plant_from):
    arcs = [("p", "split", 1), ("split", "q", 20), ("q", "join", 20), ("join", "p", 1)]
    best = plant_from(net({"p": 3, "q": 0}, arcs), "n.pnml", "split").best_controller()
    assert (best.states, best.transitions, best.needs_no_rule) == (4, 6, True)


def test_an_unbounded_net_ends_at_the_limit_on_tokens(plant_from):
    text = net({"p": 1, "q": 0}, [("p", "t", 1), ("t", "p", 1), ("t", "q", 1)])
    with pytest.raises(LimitReached, match="1,023 tokens in the place q"):
        plant_from(text, "n.pnml", "t").symbolic_controller()


def philosopher(number, priority):
    while True:
        for name in ("left", "right", "release"):
            yield sync(request=Event(name, number), priority=priority)


def table(size, priority=0):
    def fork_of(event):
        return f"fork{(event.data + (event.name == 'right')) % size}"

    def take(context, event):
        context.update(fork_of(event), held=event.name)

    def release(context, event):
        for number in (event.data, (event.data + 1) % size):
            context.update(f"fork{number}", held="no")

    def forks():
        is_held = in_context(lambda event, now, after: now[fork_of(event)].held != "no")
        yield sync(block=named("left", "right") & is_held)

    program = Program()
    for number in range(size):
        program.entity(f"fork{number}", held="no")
        program.add(philosopher, number, priority * number)
    program.effect(named("left", "right"), take)
    program.effect(named("release"), release)
    program.add(forks)
    return Plant(program, "left").afresh()


def test_a_program_that_is_too_large_to_list_is_proven_on_diagrams(monkeypatch):
    monkeypatch.setattr(engines, "ONLY_LISTED", 100)
    assert isinstance(table(6).best_controller(), BestController)
    plant = table(30)
    assert isinstance(plant.best_controller(max_states=500), Supervisor)
    lefts = " + ".join(f'(fork{number}.held == "left")' for number in range(30))
    free = " + ".join(f'(fork{number}.held == "right")' for number in range(30))
    verdict = verify_controller(blocking("left", f"{lefts} >= 29", f"{free} == 0"), plant)
    # The states of a ring of philosophers are a Pell-Lucas number. One of them is the deadlock.
    assert (verdict.maximal, verdict.states) == (True, 304_278_004_998 - 1)


def test_a_program_that_neither_engine_can_finish_says_why(monkeypatch):
    monkeypatch.setattr(engines, "ONLY_LISTED", 10)
    with pytest.raises(LimitReached, match=r"limit of 500 states.*it has priorities"):
        table(12, priority=1).best_controller(max_states=500)


def test_learning_a_programs_diagrams_has_a_bound(monkeypatch):
    monkeypatch.setattr(engines, "ONLY_LISTED", 10)
    monkeypatch.setattr(learning, "WORK_UNASKED", 1000)
    with pytest.raises(LimitReached, match=r"limit of 500 states.*takes too much work"):
        table(12).best_controller(max_states=500)
