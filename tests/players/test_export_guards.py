"""Guards in CIF, Structured Text and C decide as the closed loop does on the runtime.

gcc compiles the C. A parser for IEC 61131-3 reads the Structured Text, and `Plc` runs its tree.
The CIF is read back with its plant. Names are found as a user finds them: by their comments.
"""

import itertools
import json
import operator
import re
import shutil
import subprocess
from pathlib import Path
from random import Random

import pytest
import tree_sitter
import tree_sitter_iec61131_3_st

import bpevo
from bp import Event, Program, ProgramError, sync
from bpevo.subjects.plant_export import ExportWarning, export_guards
from bpfiles.errors import InputError
from bpfiles.models.expressions import evaluate
from players.conditions import literal
from players.controllers import Controller, Reading, read_controller
from players.export.guards.spelling import comment_text
from verification import Plant
from verification.plants.plant import load_plant
from verification.plants.verdict import ControllerVerdict

GCC = ["gcc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-ftrapv"]
PARSER = tree_sitter.Parser(tree_sitter.Language(tree_sitter_iec61131_3_st.language()))


def quotient(dividend, divisor):
    size = abs(dividend) // abs(divisor)
    return size if (dividend < 0) == (divisor < 0) else -size


ON_TRUTHS = {"AND": operator.and_, "OR": operator.or_}
ON_ANY = {"=": operator.eq, "<>": operator.ne}
ON_NUMBERS = {
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": quotient},
    "MOD": lambda dividend, divisor: dividend - divisor * quotient(dividend, divisor),
}


def parts(node):
    return [child for child in node.named_children if child.type != "comment"]


def word(node):
    return node.text.decode("ascii").upper()


class Plc:
    """Runs a function block strictly: with types, overflow, and no short circuits."""

    def __init__(self, source):
        root = PARSER.parse(source.encode("ascii")).root_node
        assert not root.has_error
        *types, block = parts(root)
        self.values, self.firsts = {}, {"BOOL": False, "DINT": 0, "LINT": 0}
        self.limit = 2**63 if " : LINT;" in source else 2**31
        for declaration in types:
            name, literals = parts(parts(declaration)[0])
            # Each enumeration is a class, so that no two can be mixed.
            kind = type(word(name), (str,), {})
            self.declare(word(name), None)
            for one in parts(literals):
                self.declare(word(one), kind(word(one)))
            self.firsts[word(name)] = self.values[word(parts(literals)[0])]
        for section in parts(block):
            for declaration in parts(section) if section.type.startswith("var") else ():
                name, kind = map(word, parts(declaration))
                self.declare(name, self.firsts[kind])
        self.body = block.children_by_field_name("body")

    def declare(self, name, value):
        assert re.fullmatch(r"[A-Z](_?[A-Z0-9])*", name)
        assert name not in {*self.values, "END_IF", "VAR_INPUT", "INT_TO_REAL", "R_TRIG"}
        self.values[name] = value

    def call(self, **inputs):
        for name, value in inputs.items():
            self.assign(name.upper(), self.values[value.upper()] if type(value) is str else value)
        self.run(self.body)

    def assign(self, name, value):
        assert type(value) is type(self.values[name])
        self.values[name] = value

    def run(self, statements):
        for node in statements:
            field = node.child_by_field_name
            if node.type == "assignment_statement":
                self.assign(word(field("left")), self.value(field("right")))
            elif node.type == "if_statement":
                others = [part for part in parts(node) if part.type.endswith("_clause")]
                for branch in [node, *others]:
                    condition = branch.child_by_field_name("condition")
                    if condition is None or self.value(condition) is True:
                        self.run(branch.children_by_field_name("consequence"))
                        self.run(branch.children_by_field_name("body"))
                        break
            else:
                assert node.type in ("empty_statement", "comment", ";")

    def value(self, node):
        value = self.unchecked(node)
        assert type(value) is not int or -self.limit <= value < self.limit
        return value

    def unchecked(self, node):
        if node.type == "identifier":
            return self.values[word(node)]
        if node.type.endswith("_literal"):
            text = word(node).rpartition("#")[2]
            return text == "TRUE" if node.type == "boolean_literal" else int(text)
        if node.type == "call_expression":
            name, arguments = parts(node)
            choice, *values = map(self.value, parts(arguments))
            assert type(choice) is bool
            values = {"SEL": values, "BOOL_TO_DINT": [0, 1], "BOOL_TO_LINT": [0, 1]}[word(name)]
            return values[choice]
        values = list(map(self.value, parts(node)))
        if node.type == "parenthesized_expression":
            return values[0]
        (sign,) = [word(child) for child in node.children if not child.is_named]
        (kind,) = set(map(type, values))
        if node.type == "unary_expression":
            return {("NOT", bool): operator.not_, ("-", int): operator.neg}[sign, kind](*values)
        return (ON_ANY | {bool: ON_TRUTHS, int: ON_NUMBERS}.get(kind, {}))[sign](*values)


def listed_in(source, start, end):
    """Return, by the text of its comment, each name that is declared between two marks."""
    section = source.split(start, 1)[1].split(end, 1)[0]
    lines = re.findall(r"(\w+)(?: : \w+)?[;,]? [(/]\* (.*?)(?:, from \S+ to \S+)? \*[)/]", section)
    return {label: name for name, label in lines}


def symbol(literals, value):
    """A model's symbols are names, and those of a plant in Python are constants."""
    return literals.get(comment_text(literal(value))) or literals[comment_text(value)]


def decisions_in_st(source, runs):
    plc, found = Plc(source), []
    events = listed_in(source, "no_event,\n", "END_TYPE")
    inputs = list(listed_in(source, "VAR_INPUT\n", "END_VAR").items())[2:]
    outputs = listed_in(source, "VAR_OUTPUT\n", "END_VAR")
    for event, facts, asked in itertools.chain(*runs):
        given = {}
        for label, name in inputs:
            kind = re.search(rf" {name} : (\w+);", source)[1]
            given[name] = facts[label]
            if kind not in ("BOOL", "DINT", "LINT"):
                given[name] = symbol(listed_in(source, f"TYPE {kind} :", "END_TYPE"), facts[label])
        plc.call(restart=event is None, last_event=events.get(event, "no_event"), **given)
        found.append({name: plc.values[outputs[name].upper()] for name in asked})
    return found


def decisions_in_c(source, runs):
    prefix = re.search(r"void (\w+)_init", source)[1]
    types = {name: body for body, name in re.findall(r"(?s)typedef \w+ \{(.*?)\n\} (\w+);", source)}
    names = {name: listed_in(f"<{body}\0", "<", "\0") for name, body in types.items()}
    inputs = {key: name for key, name in names[f"{prefix}_inputs"].items() if name != "unused"}
    outputs, rows = names[f"{prefix}_guards"], []
    scans = list(itertools.chain(*runs))
    for event, facts, _ in scans:
        values = []
        for label, name in inputs.items():
            kind = re.search(rf"(\w+) {name};", types[f"{prefix}_inputs"])[1]
            value = symbol(names[kind], facts[label]) if kind in types else int(facts[label])
            values.append(f".{name} = {value}")
        happened = names[f"{prefix}_event"].get(event, f"{prefix}_no_event")
        rows.append(f"{{{happened}, {{{', '.join(values) or 0}}}}}")
    shown = "".join(f"putchar('0' + guards.{name});" for name in outputs.values())
    Path("guards.c").write_text(source, encoding="ascii")
    Path("main.c").write_text(f"""
        #include <limits.h>
        #include <stdio.h>
        #define {prefix.upper()}_DECLARATIONS_ONLY
        #include "guards.c"
        const struct {{ {prefix}_event event; {prefix}_inputs inputs; }} scans[] = {{
            {",".join(rows)}
        }};
        int main(void) {{
            {prefix}_state state;
            {prefix}_guards guards;
            for (int n = 0; n < {len(rows)}; n++) {{
                if (scans[n].event == {prefix}_no_event) {prefix}_init(&state);
                {prefix}_scan(&state, scans[n].event, &scans[n].inputs, &guards);
                {shown}
                puts("");
            }}
        }}
    """)
    built = subprocess.run([*GCC, "main.c", "guards.c"], capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    lines = subprocess.run(["./a.out"], capture_output=True, text=True, check=True).stdout.split()
    answers = [dict(zip(outputs, line, strict=True)) for line in lines]
    return [
        {name: answer[name] == "1" for name in asked}
        for answer, (_, _, asked) in zip(answers, scans, strict=True)
    ]


def label_of(event):
    is_plain = event.data is None and "(" not in event.name
    return comment_text(event.name if is_plain else str(event))


def seeded_run(controller, plant, seed, steps):
    """Yield each scan: the last event, the facts, and the runtime's word on each offered event."""
    model, random, event = plant.model, Random(seed), None
    if model:
        facts = {".".join(one): Reading("value", tuple(one)) for one in model.domains}
    else:
        read = [fact for rule in controller.rules for fact in rule.readings()]
        facts = {str(fact): fact for fact in read if not fact.memory}
    closed, alone = (
        plant.under(controller.program()).start(seed=seed),
        plant.program.start(seed=seed),
    )
    for _ in range(steps):
        values = {label: fact.in_context(closed.context) for label, fact in facts.items()}
        offered, allowed = alone.selectable(), closed.selectable()
        if model:  # Its program holds the requirements too.
            state = dict(zip(model.domains, values.values(), strict=True)).__getitem__
            offered = [Event(e) for e, step in model.steps.items() if evaluate(step.enabled, state)]
        asked = {label_of(one): one in allowed for one in offered if plant.can_block(one)}
        yield event and label_of(event), {comment_text(k): v for k, v in values.items()}, asked
        if not allowed:
            return
        forced = [one for one in allowed if not plant.can_block(one)]
        event = random.choice(forced if forced and random.random() < 0.5 else allowed)
        try:
            closed.step(event), alone.step(event)
        except ProgramError:
            return


def exported(controller, plant, to, out=None):
    """Skip the proof, which is slow for many rules with memory. No counter here passes 15."""
    verdict = ControllerVerdict(controller.name, plant.name, safe=True, nonblocking=True)
    source = export_guards(
        controller, plant, to, prove=lambda _: verdict, max_states=None, folder=Path()
    )
    if out:
        Path(out).write_text(source, encoding="ascii")
    return source


def assert_st_and_c_agree(controller, plant, runs=3, steps=60):
    scans = [list(seeded_run(controller, plant, seed, steps)) for seed in range(runs)]
    expected = [asked for _, _, asked in itertools.chain(*scans)]
    assert {answer for asked in expected for answer in asked.values()} == {True, False}
    assert decisions_in_st(exported(controller, plant, "st"), scans) == expected
    assert decisions_in_c(exported(controller, plant, "c"), scans) == expected


def assert_cif_agrees(controller, plant, steps=150):
    exported(controller, plant, "cif", out="supervisor.cif")
    ours = plant.under(controller.program()).start(seed=0)
    theirs, random = load_plant("supervisor.cif").program.start(seed=0), Random(0)
    for _ in range(steps):
        assert set(theirs.selectable()) == set(ours.selectable())
        event = random.choice(ours.selectable())
        ours.step(event), theirs.step(event)


def saved(*rules, name="rules"):
    """Return a controller from its file. Each rule is its events and its conditions."""
    lines = [f"  - {json.dumps({'block': block, 'when': when})}\n" for block, *when in rules]
    Path("rules.yaml").write_text(f"name: {json.dumps(name)}\nrules:\n{''.join(lines) or '  []'}")
    return read_controller("rules.yaml")


def model_of(text, name="plant.cif", controllable=None):
    Path(name).write_text(text, encoding="utf-8")
    return load_plant(name, controllable)


CELL_RULES = ("lathe.unload", "buffer.parts == 2"), ("mill.start", 'inspection.at == "due"')
TOOL_RULES = ((["a_takes_drill", "b_takes_saw"], "a_has_drill.tokens + 2 * b_has_saw.tokens >= 1"),)


@pytest.fixture
def cell(root):
    return load_plant(shutil.copy(root / "examples" / "cell.cif", "cell.cif"))


@pytest.fixture
def tools(root):
    return load_plant(root / "examples" / "two_tools.pnml", ["a_takes_drill", "b_takes_saw"])


def test_guards_hold_the_requirements_and_the_rules(cell):
    assert_st_and_c_agree(saved(*CELL_RULES), cell)


def test_a_net_has_guards(tools):
    assert_st_and_c_agree(saved(*TOOL_RULES), tools)


@pytest.mark.parametrize(("fixture", "rules"), [("cell", CELL_RULES), ("tools", TOOL_RULES)])
def test_a_supervisor_in_cif_needs_no_further_rule(fixture, rules, request):
    plant = request.getfixturevalue(fixture)
    best = bpevo.verify(Controller(), plant=plant)
    assert not best.is_correct
    Path("deep").mkdir()
    bpevo.export(saved(*rules), plant=plant, to="cif", out="deep/supervisor.cif")
    again = bpevo.verify(Controller(), plant="deep/supervisor.cif")
    assert again.maximal
    assert (again.states, again.transitions) == (best.best_states, best.best_transitions)


DIALS = """
enum Colour = red, green, $text;
plant p:
  uncontrollable up, down, left, right, turn, flip;
  disc int[-4..4] x = 0;
  disc int[-3..2] y = 0;
  disc Colour c = red;
  disc bool b = false;
  location lit: initial; marked;
    edge up when x < 4 do x := x + 1;
    edge down when x > -4 do x := x - 1;
    edge flip do b := not b goto dark;
  location dark: marked;
    edge left when y > -3 do y := y - 1;
    edge right when y < 2 do y := y + 1;
    edge turn do c := if c = red: green elif c = green: $text else red end goto lit;
end
"""
FACTS = ["p.x", "p.y", "p.x", "p.y", "p.b", "p.c", 'surplus("p.up", "p.down")']


def random_formula(random, depth, divisors):
    if depth == 0:
        return random.choice([*FACTS, str(random.randint(-3, 5))])
    left, right = (random_formula(random, random.randrange(depth), divisors) for _ in range(2))
    sign = random.choice(["+", "-", "*", "//", "//", "%", "%", "^", "&", "min", "max", "abs", "<"])
    if sign in ("//", "%"):
        right = random.choice(divisors)
    if sign.isalpha():
        return f"abs({left})" if sign == "abs" else f"{sign}({left}, {right})"
    return f"(p.y {sign} {left})" if sign == "<" else f"({left} {sign} {right})"


def dials(conditions):
    """Return a controller with one event for each condition, and a plant that offers them all."""
    events = [f"e{number}" for number in range(len(conditions))]
    declared = f"controllable {', '.join(events)};"
    buttons = f"plant q: location: initial; marked; edge {', '.join(events)}; end"
    return saved(*zip(events, conditions, strict=True)), model_of(DIALS + declared + buttons)


def generated(seed, count, divisors):
    random = Random(seed)
    signs = ["==", "!=", "<", "<=", ">", ">="]
    return [
        f"p.x * {random.randrange(2)} + {random_formula(random, 2, divisors)} "
        f"{random.choice(signs)} {random.choice(['0', '1', '-1', '2', 'p.y'])}"
        for _ in range(count)
    ]


ODD_CONDITIONS = [
    *(
        "p.b",
        "not p.x",
        "p.c",
        "p.b == 1",
        'p.x == "red"',
        "p.x != none",
        "p.x > 0.5",
        "p.x < -1.5",
    ),
    *("p.x == 1.0", 'p.c != "text"', 'p.at == "dark"', "p.at == p.c", "p.b == p.x", "p.c < p.x"),
    *('(p.at == "lit") + p.b + (p.x > 0) >= 2', '(p.c == "red") + (p.y < 0) >= 1', "p.x == p.x"),
    *("2 * p.x - 3 * p.y >= 2", 'since("p.up", "p.down")', 'times("p.up", "p.down") == 2'),
    *('after(since(e0, "p.down"))', "p.x // -3 == 0", "p.x % -3 == -1", "(p.x ^ p.y) == -2"),
]


def test_generated_rules_keep_their_meaning_in_st_and_c():
    conditions = ODD_CONDITIONS + generated(1, 30, ["p.y", "p.x", "p.b", "-2", "3", "0"])
    assert_st_and_c_agree(*dials(conditions), runs=1, steps=150)


def test_generated_rules_keep_their_meaning_in_cif():
    # The reader takes only constant divisors.
    assert_cif_agrees(*dials(ODD_CONDITIONS + generated(2, 30, ["-2", "3", "0"])))


def test_large_numbers_get_64_bits_or_are_refused():
    controller, plant = dials(["3000000000 * p.x + 100000 * (100000 * p.b % 7001) > p.y"])
    assert_st_and_c_agree(controller, plant, runs=1)
    with pytest.raises(InputError, match=r"rules.yaml:3: the rule 'rule 1' .* of 32 bits"):
        exported(controller, plant, "cif")
    with pytest.raises(InputError, match="could overflow an integer of 64 bits"):
        exported(*dials(["(p.x * 999999999999) * (p.y * 999999999999) > p.x"]), "c")


MEMORY = """
enum Mode = slow, fast;
controllable put, take, shift;
uncontrollable tick;
plant tank:
  disc int[0..3] level = 0;
  disc Mode mode = slow;
  location: initial; marked;
    edge put do level := level + 1;
    edge take when level > 0 do level := level - 1;
    edge shift do mode := if mode = slow: fast else slow end;
    edge tick;
end
requirement diary:
  disc int[0..3] older = 1, newer = 2;
  disc Mode seen = fast;
  monitor tick;
  location resting: initial; marked;
    edge put do older := newer, newer := tank.level goto working;
    edge tick when tank.level = 1 do seen := tank.mode;
  location working: marked;
    edge put when seen != tank.mode or older > newer;
    edge tick when count.n > 0 goto resting;
end
requirement count:
  disc int[0..2] n = 0;
  location: initial; marked;
    edge shift do n := (n + 1) mod 3;
end
requirement invariant shift needs (diary.older = 1) = diary.resting or tank.level = 1;
"""


def test_requirement_automata_read_the_state_before_each_event():
    controller = saved(("take", "after(tank.level) == 1", 'after(diary.at) == "working"'))
    assert_st_and_c_agree(controller, model_of(MEMORY), runs=6)
    assert_cif_agrees(controller, model_of(MEMORY))


def test_what_the_model_rules_out_is_a_fault_until_a_restart(cell):
    start = {"buffer.parts": 0, "door.at": "closed", "lathe.at": "idle", "mill.at": "idle"}
    asked = {"lathe.start": None}
    runs = [
        [(None, start, asked), ("door.open", start, asked), ("door.close", start, asked)],
        [(None, start | {"buffer.parts": 4}, asked), ("door.close", start, asked)],
        [(None, start, asked)],
    ]
    for to, decisions in (("st", decisions_in_st), ("c", decisions_in_c)):
        found = decisions(exported(saved(*CELL_RULES), cell, to), runs)
        assert [one["lathe.start"] for one in found] == [True, False, False, False, False, True]


HOSTILE = [
    *("a.b", "a_b", "A_b", "a__b_", "tür", "tur", "门", "窗", "7", "_", "end", "if", "tokens"),
    *("*) x := 1; (*", "*/ #error /*", "what??/", "back\\", "// { 'quote", "x" * 70, "x" * 71),
]
HOSTILE_FACTS = [("END", "IF"), ("INT", "MAX"), ("static", "assert"), ("has", "fault")]
HOSTILE_FACTS += [("no", "event"), ("R", "trig"), ("int", "to_real"), ("two\nlines", "at")]
HOSTILE_FACTS += [(name, "at") for name in HOSTILE]


def hostile_plant():
    def anything():
        while True:
            yield sync(request=[Event("next"), Event("go", (0, "*/")), *map(Event, HOSTILE)])

    def advance(context, _):
        step = (context["clock"].step + 1) % len(HOSTILE)
        context.update("clock", step=step, items=(1,) * (step % 3), owner=[None, 3, "3"][step % 3])
        for offset, (entity, attribute) in enumerate(HOSTILE_FACTS):
            context.update(entity, **{attribute: HOSTILE[(step + offset) % len(HOSTILE)]})

    program = Program()
    program.entity("clock", step=0, items=(), owner=None)
    for entity, attribute in HOSTILE_FACTS:
        program.entity(entity, **{attribute: "\n"})
    program.effect("next", advance)
    program.add(anything)
    return Plant(program, [Event("go", (0, "*/")), *map(Event, HOSTILE)], name="9 *) ü.py").afresh()


def test_a_users_names_stay_names():
    rules = [
        (literal(event), f"{Reading('value', fact)} == {literal(value)}")
        for event, fact, value in zip(HOSTILE * 2, HOSTILE_FACTS, HOSTILE[::-1] * 2, strict=False)
    ]
    rules += [("go(0, _)", "len(clock.items) + has(clock.items, 1) + clock.owner == 5")]
    rules += [("go", 'clock.owner == "3"', 'since("*/ #error /*", next)')]
    controller, plant = saved(*rules, name="*) */\n??/"), hostile_plant()
    assert_st_and_c_agree(controller, plant, runs=1)
    exported(controller, plant, "cif", out="inputs.cif")
    read = model_of('import "inputs.cif"; plant p: location: initial; marked; end').model
    assert sum(read.events.values()) == len(HOSTILE) + 1


def test_a_nets_names_stay_names_in_cif():
    nodes = []
    for number, name in enumerate(HOSTILE):
        label, marking = f"<name><text>{name}</text></name>", f"<text>{int(number == 0)}</text>"
        nodes += [
            f'<place id="p{number}">{label}<initialMarking>{marking}</initialMarking></place>',
            f'<transition id="t{number}">{label}</transition>',
            f'<arc id="i{number}" source="p{number}" target="t{number}"/>',
            f'<arc id="o{number}" source="t{number}" target="p{(number + 1) % len(HOSTILE)}"/>',
        ]
    plant = model_of(f"<pnml><net>{''.join(nodes)}</net></pnml>", "ring.pnml", HOSTILE)
    exported(saved(('"end"', 'context["if"].tokens == 0')), plant, "cif", out="ring.cif")
    verdict = bpevo.verify(Controller(), plant="ring.cif")
    assert (verdict.nonblocking, verdict.best_states) == (False, 1)
    exported(saved(('"end"', 'context["if"].tokens == 1')), plant, "cif", out="open.cif")
    assert bpevo.verify(Controller(), plant="open.cif").states == len(HOSTILE)


def test_cif_keeps_keywords_groups_and_inputs():
    plant = model_of("""
        input bool $value;
        group $group:
          plant $if:
            controllable $edge, other;
            disc int[0..1] $size = 0;
            location $end: initial; marked; edge $edge do $size := 1 - $size; edge other goto $do;
            location $do: marked; edge other goto $end;
          end
        end
        plant bpevo_supervisor: location: initial; marked; end
        requirement invariant $group.$if.other needs $value;
    """)
    rule = "group.if.edge", 'context["group.if"].size == 1', 'context["value"].value'
    assert_cif_agrees(saved(rule), plant)


def test_a_plant_in_python_has_guards(root):
    rules = ('pick("buffer")', "mill.parts >= 1"), ("pick", 'surplus(pick("lathe"), ship) > 2')
    plant = load_plant(root / "examples" / "production_cell.py").afresh()
    assert_st_and_c_agree(saved(*rules, ("start", 'mill.state == "done"', "robot.holding")), plant)


def test_a_number_stays_a_number_where_a_python_plant_is_held_in_diagrams(root, monkeypatch):
    plant = load_plant(root / "examples" / "production_cell.py").afresh()
    diagrams = plant.symbolic_controller()
    monkeypatch.setattr(plant, "best_controller", lambda max_states: diagrams)
    source = exported(saved(("pick", "mill.parts >= 1", "robot.holding")), plant, "st")
    assert "mill_parts : DINT;" in source
    assert "robot_holding : BOOL;" in source


def test_a_counter_has_the_range_that_it_needs():
    plant = model_of("controllable a, b; plant p: location: initial; marked; edge a, b; end")
    source = bpevo.export(saved(("a", "times(a, b) >= 20")), plant=plant, to="cif")
    assert "disc int[0..255] times_a_b = 0;" in source


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ('count("ready") > 1', "a query runs only on bpevo's runtime"),
        ("after(buffer.parts) > 1", "only the plant's own code knows what an event leaves"),
    ],
)
def test_what_only_python_can_tell_is_refused(root, condition, cause):
    plant = load_plant(root / "examples" / "production_cell.py")
    with pytest.raises(InputError, match=f"rules.yaml:4: the rule 'rule 2' cannot .*{cause}"):
        exported(saved(("start",), ("pick", condition)), plant, "st")


def test_values_that_are_no_numbers_or_names_are_refused():
    with pytest.raises(InputError, match=r"reads clock.items, which can be \("):
        exported(saved(("go", "clock.items")), hostile_plant(), "c")


def test_what_a_model_leaves_open_is_refused(cell):
    with pytest.raises(InputError, match=r"reads bufer.parts, which is no variable of cell"):
        exported(saved(("mill.start", "bufer.parts > 1")), cell, "st")
    nested = "abs(" * 15 + "buffer.parts - 1" + " - 1)" * 15
    with pytest.raises(InputError, match="over 100,000 parts"):
        exported(saved(("mill.start", f"{nested} == 1")), cell, "st")
    undecided = model_of(MEMORY.replace("n = 0;", "n in any;"))
    with pytest.raises(InputError, match=r"plant.cif:\d+: .* count.n needs one initial value"):
        exported(saved(), undecided, "st")
    with pytest.raises(InputError, match="declares other controllable events"):
        bpevo.export(saved(), plant="cell.cif", to="cif", controllable="mill.start")


@pytest.mark.parametrize("to", ["cif", "st", "c"])
def test_an_export_states_its_verdict(cell, to):
    assert "PROVEN safe, nonblocking and maximal" in bpevo.export(
        saved(*CELL_RULES), plant=cell, to=to
    )
    with pytest.warns(ExportWarning, match="UNSAFE"):
        assert "NOT PROVEN: it is UNSAFE" in bpevo.export(saved(), plant=cell, to=to)


def test_a_run_is_exported_only_with_its_own_plant(cell, command):
    assert command("evolve", "controller", "--plant", "cell.cif", "--out", "run").returncode == 0
    assert command("export", "run", "--plant", "cell.cif", "--to", "st").stderr == ""
    Path("other.cif").write_text(Path("cell.cif").read_text().replace("<= 2", "<= 1"))
    for arguments, status, message in [
        (["run", "--plant", "other.cif", "--to", "st"], 2, "made for another plant"),
        (["run/champion.yaml", "--plant", "other.cif", "--to", "c"], 0, "NOT PROVEN"),
        (["run", "--to", "st"], 2, "name it with --plant"),
        (["run", "--plant", "cell.cif"], 2, "use --to cif, st or c"),
        (["textbook", "--to", "c"], 2, "is for a plant's controller"),
    ]:
        done = command("export", *arguments)
        assert done.returncode == status
        assert message in " ".join(done.stderr.split())


def test_an_identifier_has_a_files_spelling_of_an_event_and_its_comment_a_traces():
    def valve():
        while True:
            yield sync(request=Event("valve", True))

    program = Program()
    program.add(valve)
    source = bpevo.export(saved(), plant=program, controllable="valve", to="c")
    assert "bool allow_valve_true; /* valve(True) */" in source
