"""Generated plants and controllers: diagrams must say all that listed states and libFAUDES do."""

import random

import pytest

from bp import Event, Program, named, sync
from players.controllers import BlockingRule, Controller
from players.plants.conditions import parse_plant_condition
from players.plants.patterns import Pattern
from tests.verification.plants import test_against_faudes as generated
from tests.verification.plants import test_by_brute_force as tiny
from verification import Plant
from verification.plants.plant import load_plant
from verification.plants.symbolic.system import Unsuited
from verification.plants.verifying import verify_controller

pytestmark = pytest.mark.usefixtures("quick_audit")

FORMS = [
    "{a} == {n}",
    "{a} != {n}",
    "{a} < {b}",
    "{a} == {b}",
    "{a} + 2 * {b} - {c} >= {n}",
    "({a} == 1) + ({b} != 0) + ({c} >= {n}) == 2",
    "after({a}) > {n}",
    "after({a}) - {a} + {b} != {n}",
    "({a} ^ {b}) % 2 == min({c}, 1)",
    "abs({a} - 2) * {b} // {c} <= {n}",
    "not {a}",
]


def cif_of(machines, requirements):
    """The state of each automaton is its number `s`, so that rules can do arithmetic."""
    known = {name for machine in machines for name in machine[0]}
    lines = [
        f"{'' if name in generated.CONTROLLABLE else 'un'}controllable {name};"
        for name in sorted(known)
    ]
    for number, (alphabet, steps, marked) in enumerate([*machines, *requirements]):
        lines.append(f"{'plant' if number < len(machines) else 'requirement'} m{number}:")
        lines.append(f"alphabet {', '.join(alphabet)}; disc int[0..4] s = 0; location: initial;")
        lines.append(f"marked {' or '.join(f's = {state}' for state in marked)};")
        lines += [f"edge {name} when s = {at} do s := {to};" for (at, name), to in steps.items()]
        lines.append("end")
    return "\n".join(lines)


def with_data(draw, text):
    """Add a counter with several first values, a range to leave, and invariants of both kinds."""
    up, down = (
        draw.choice([n for n in names if f"ble {n};" in text]) for names in ("abcduv", "abcd")
    )
    first = draw.choice(["= 0", "in any"])
    return f"""{text}
        plant k: disc int[-1..3] n {first}; monitor; location: initial n * n <= 1; marked n < 2;
          edge {up} when m0.s = 0 do n := n + 1; edge {down} when m0.s > 0 do n := (n - 1) div 2;
        end
        {draw.choice(["plant", "requirement"])} invariant k.n + m0.s <= {draw.randint(3, 6)};
        requirement invariant {down} needs k.n mod 2 = 0 or m0.s != 1;"""


def random_controller(draw, events, facts):
    def condition():
        a, b, c = draw.choices(facts, k=3)
        return parse_plant_condition(draw.choice(FORMS).format(a=a, b=b, c=c, n=draw.randint(0, 2)))

    def rule():
        named = draw.sample(events, draw.randint(1, min(2, len(events))))
        conditions = [condition() for _ in range(draw.randint(1, 2) if facts else 0)]
        return BlockingRule(tuple(map(Pattern.of, named)), tuple(conditions))

    return Controller(tuple(rule() for _ in range(draw.randint(1, 2) if events else 0)))


def table_as_rules(best):
    """Return a rule for each decision that must be blocked."""
    facts, rules = best.facts(), []
    for event, codes, must_block in zip(*best.sample(10_000, random.Random(0), facts), strict=True):
        cells = zip(facts.items(), codes, strict=True)
        when = [parse_plant_condition(f"{fact} == {values[n]!r}") for (fact, values), n in cells]
        if must_block:
            rules.append(BlockingRule((Pattern.of(best.events[event]),), tuple(when)))
    return tuple(rules)


def summary(verdict):
    found = [
        verdict.safe,
        verdict.maximal,
        len(verdict.counterexample.trace if verdict.counterexample else ()),
    ]
    found += [verdict.best_states, verdict.best_transitions, verdict.best_decisions]
    if verdict.safe:
        found += [verdict.nonblocking, verdict.states, verdict.transitions, verdict.given_up]
        found.append(verdict.needless_block and len(verdict.needless_block.trace))
        for use in verdict.rules:
            found += [use[:4], len(use.trace), use.prevents and len(use.prevents.trace)]
    return found


def compare(plant, draw):
    """Return the kinds of verdict on which the two engines were seen to agree."""
    # With a marking of its own, a model's plant counts as a program, which is listed.
    marked = plant.marked and (lambda context, marked=plant.marked: marked(context))
    listed = Plant(plant.program, plant.controllable, marked).afresh()
    symbolic = plant.afresh()
    best, theirs = symbolic.symbolic_controller(), listed.listed_controller()
    assert (best.exists, best.states) == (theirs.exists, theirs.states)
    if not best.exists:
        assert not any(map(plant.can_block, best.obstacle().trace))
    events = [event for event in theirs.events if plant.can_block(event) and event in best.events]
    facts, table, kinds = list(map(str, best.facts())), table_as_rules(best), set()
    extra = random_controller(draw, events, facts).rules
    choices = [table, table + extra, extra] if len(table) < 15 else [extra]
    for controller in map(Controller, dict.fromkeys(choices)):
        ours = verify_controller(controller, symbolic)
        assert summary(ours) == summary(verify_controller(controller, listed))
        if "decision diagrams" in "".join(ours.rests_on):
            kinds.add(ours.counterexample.kind if ours.counterexample else "maximal")
    return kinds if best.exists else {"none"}


def faudes_counts(machines, requirements):
    faudes, system = generated.faudes, generated.product(machines)
    controllable, found = faudes.EventSet(), faudes.Generator()
    for name in filter(system.ExistsEvent, generated.CONTROLLABLE):
        controllable.Insert(name)
    faudes.SupCon(system, controllable, generated.product([*machines, *requirements]), found)
    return (found.Size(), found.TransRelSize()) if found.InitStatesSize() else (0, 0)


def model_of(seed, folder, has_data=False):
    text = cif_of(*generated.automata(seed))
    (folder / "plant.cif").write_text(with_data(random.Random(seed), text) if has_data else text)
    return load_plant(folder / "plant.cif")


def test_models_and_programs_have_the_supervisor_that_faudes_finds(tmp_path):
    sizes = set()
    for seed in range(10):
        automata = generated.automata(seed)
        for plant in (model_of(seed, tmp_path), generated.plant_of(*automata)):
            best = plant.symbolic_controller()
            assert (best.states, best.transitions) == faudes_counts(*automata)
            sizes.add(best.states)
    assert 0 in sizes and max(sizes) > 10


def test_verdicts_on_models_agree(tmp_path):
    kinds = set()
    for seed in (1, 5, 6, 10, 17):  # Between them, they have every kind of verdict.
        kinds |= compare(model_of(seed, tmp_path, has_data=seed % 2), random.Random(seed))
    assert kinds >= {"none", "maximal", "needless-block", "invariant", "deadlock", "no-return"}


def test_verdicts_on_programs_agree():
    kinds = set()
    for seed in (1, 10):
        kinds |= compare(generated.plant_of(*generated.automata(seed)), random.Random(seed))
    assert kinds >= {"maximal", "needless-block", "exception", "none"}


def test_programs_with_choices_endings_and_goals_agree_or_are_declined():
    kinds = set()
    for seed in [*range(12), 99]:
        try:
            kinds |= compare(tiny.Model(seed).plant(), random.Random(seed))
        except Unsuited:
            kinds.add("declined")
    assert kinds >= {"declined", "none", "maximal", "assertion", "deadlock", "no-return"}


def shop():
    def offering():
        while True:
            yield sync(request=[Event(name, n) for name in ("add", "drop") for n in range(3)])

    def add(context, event):
        if event.data not in context["shelf"].items:
            context.add(f"box{event.data}", "box", weight=event.data / 2)
            context.update("shelf", items=context["shelf"].items | {event.data})

    def drop(context, event):
        if event.data in context["shelf"].items:
            context.remove(f"box{event.data}")
            context.update("shelf", items=context["shelf"].items - {event.data})

    program = Program()
    program.entity("shelf", items=frozenset())
    program.query("boxes", kind="box")
    program.effect(named("add"), add)
    program.effect(named("drop"), drop)
    program.always("room", lambda context: len(context["shelf"].items) < 3)
    program.add(offering)
    return Plant(program, "add")


def test_every_kind_of_present_fact_means_the_same():
    listed, symbolic, verdicts = shop().afresh(), shop().afresh(), set()
    symbolic.symbolic_controller()
    for text in [
        "after(len(shelf.items)) > 2",
        "count(boxes) == 2",
        "has(shelf.items, 1)",
        "box1.weight + 2 * box2.weight >= 0",
        "box1.weight + box2.weight > 0.75",
        "box0.weight == none",
        "shelf.items == (0, 2)",
        "nobody.weight < 1",
    ]:
        controller = Controller((BlockingRule((Pattern("add"),), (parse_plant_condition(text),)),))
        ours = verify_controller(controller, symbolic)
        assert summary(ours) == summary(verify_controller(controller, listed))
        assert "decision diagrams" in ours.rests_on[0]
        verdicts.add((ours.safe, ours.maximal))
    assert verdicts == {(True, True), (True, False), (False, False)}
