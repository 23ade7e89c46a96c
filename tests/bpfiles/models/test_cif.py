"""What a CIF file means."""

import itertools

import pytest

from bpfiles.models.cif import read_cif
from bpfiles.models.expressions import Variable, evaluate


@pytest.fixture
def read(tmp_path):
    def read(text, **others):
        for name, content in {"model": text, **others}.items():
            path = tmp_path / f"{name.replace('__', '/')}.cif"
            path.parent.mkdir(exist_ok=True)
            path.write_text(content)
        return read_cif(tmp_path / "model.cif")

    return read


def states_where(model, conditions):
    """List the states in which all the conditions hold, as their variables' values."""
    return [
        values
        for values in itertools.product(*model.domains.values())
        if all(value_in(model, values, condition) for condition in conditions)
    ]


def value_in(model, state, expression):
    return evaluate(expression, dict(zip(model.domains, state, strict=True)).__getitem__)


def moves(model, event):
    """Map each state in which the event can and may happen to the state after it."""
    step = model.steps[event]
    return {
        state: tuple(value_in(model, state, step.updates.get(v, v)) for v in model.domains)
        for state in states_where(
            model, [need.condition for need in step.plant + step.requirements]
        )
    }


LAMP = """
plant lamp:
  controllable on, off;
  location dark: initial; marked; edge on goto lit;
  location lit: edge off goto dark;
end
"""


def test_an_automaton_is_a_component_with_its_location(read):
    model = read(LAMP)
    assert model.name == "model"
    assert model.events == {"lamp.on": True, "lamp.off": True}
    assert model.domains == {Variable("lamp", "at"): ("dark", "lit")}
    assert states_where(model, model.initial) == states_where(model, model.marked) == [("dark",)]
    assert moves(model, "lamp.on") == {("dark",): ("lit",)}
    assert model.components[0].edges[1].origin.endswith("model.cif:5")


@pytest.mark.parametrize(
    ("condition", "values"),
    [
        ("x = 1 or x = 2 and x = 3", [1]),
        ("x > 0 => x > 2 or x = 1", [-3, -2, -1, 0, 1, 3]),
        ("x >= 0 <=> x <= 1", [0, 1]),
        ("not (x < 2) and x != 3", [2]),
        ("not true = (x < 3)", [3]),
        ("x < 0 = false = true", [0, 1, 2, 3]),
        ("1 + 2 * x = 5", [2]),
        ("5 - x - 1 = 3", [1]),
        ("-x + +1 = 3", [-2]),
        ("x div 2 = 0", [-1, 0, 1]),
        ("x mod 2 = -1", [-3, -1]),
        ("x mod -2 = 1", [1, 3]),
        ("x * 3 div 2 = 4", [3]),
        ("x = -7 div 2 or x = -7 mod 2", [-3, -1]),
        ("min(x, 1) = 1", [1, 2, 3]),
        ("max(x, -2) = -2", [-3, -2]),
        ("abs(x) = abs(-2)", [-2, 2]),
        ("if x > 0, x < 3: x elif x > -1: 9 else 2 end = 2", [-3, -2, -1, 2]),
        ("if false: true elif true: x = 0 else true end", [0]),
        ("switch x: case 1: true case 1 + 1: false else x > 1 end", [1, 3]),
        ("switch x > 1: case false: 0 case true: x end = 3", [3]),
        ("switch (x > 0, x mod 2): case (true, 0): true else false end", [2]),
        ("if " + " elif ".join(f"x > {n}: {n}" for n in range(300, -3, -1)) + " else 1 end = 1",
         [-3, -2, 2]),
    ],
    ids=lambda value: str(value)[:40],
)  # fmt: skip
def test_expressions(read, condition, values):
    model = read(f"plant p: disc int[-3..3] x in any; location: initial {condition}; end")
    assert states_where(model, model.initial) == [(value,) for value in values]


@pytest.mark.parametrize(
    ("declaration", "values"),
    [
        ("disc bool x;", [False]),
        ("disc int[-2..2] x;", [0]),
        ("disc int[3..7] x;", [3]),
        ("disc int[-7..-3] x;", [-3]),
        ("enum E = b, a; disc E x;", ["b"]),
        ("enum E = b, a; disc E x in any;", ["b", "a"]),
        ("disc T x in {1, N}; type T = U, U = int[0..N]; const int N = M + 1, M = 3;", [1, 4]),
        ("disc int[0..9] x in any; initial x > 6, x < 9;", [7, 8]),
    ],
)
def test_initial_values(read, declaration, values):
    model = read(f"plant p: {declaration} location: initial; end")
    assert states_where(model, model.initial) == [(value,) for value in values]


def test_initial_and_marked_locations_with_predicates(read):
    model = read("""
        plant p:
          disc bool x in any, y = not x;
          location a: initial x; marked;
          location b: initial; marked x; marked y;
          location c;
        end
        marked p.x;
    """)
    starts = [("a", True, False), ("b", False, True), ("b", True, False)]
    assert states_where(model, model.initial) == starts
    marked = [("a", True, False), ("a", True, True), ("b", True, True)]
    assert states_where(model, model.marked) == marked


def test_an_automaton_without_a_marked_location_leaves_no_state_marked(read):
    model = read(LAMP + "plant p: location: initial; end")
    assert states_where(model, model.marked) == []


def test_updates_read_the_state_before(read):
    model = read("""
        plant p:
          controllable swap, both, pick, up;
          disc int[0..1] x, y;
          location: initial;
            edge swap when x = 0, y = 1 do x := y, y := x;
            edge both when x = 1 do (x, y) := (y, 1 - x);
            edge pick do if x = 1: y := 0 elif y = 1: x := 1, if true: y := 0 end end;
            edge up do x := x + 1;
        end
    """)
    assert moves(model, "p.swap") == {(0, 1): (1, 0)}
    assert moves(model, "p.both") == {(1, 0): (0, 0), (1, 1): (1, 0)}
    picks = {(0, 0): (0, 0), (0, 1): (1, 0), (1, 0): (1, 0), (1, 1): (1, 0)}
    assert moves(model, "p.pick") == picks
    assert moves(model, "p.up") == {(0, 0): (1, 0), (0, 1): (1, 1)}


def test_algebraic_variables_take_their_values_from_equations(read):
    model = read("""
        plant p:
          alg int[0..5] level, twice;
          alg bool is_b = switch self: case a: false case b: true case c: false end;
          equation twice = 2 * level;
          location a: initial; marked; equation level = 0;
          location b: initial; marked; equation level = 1;
          location c: initial; marked; equation level = 2;
        end
        initial p.twice = 4 or p.is_b;
        marked switch p: case c: false else true end;
    """)
    assert states_where(model, model.initial) == [("b",), ("c",)]
    assert states_where(model, model.marked) == [("a",), ("b",)]


def test_invariants_of_every_form(read):
    model = read(
        LAMP
        + """
        plant invariant lamp.dark, Glow: lamp.lit;
        requirement {lamp.on, lamp.off} needs /* only */ lamp.dark;
        group g: supervisor Rule: lamp.dark disables lamp.on; end
        requirement r:
          plant lamp.lit disables {lamp.off};
          location a: initial; requirement invariant lamp.lit;
          location b: requirement lamp.on needs false;
        end
        """
    )
    dark, lit = [("dark", "a"), ("dark", "b")], [("lit", "a"), ("lit", "b")]
    assert [
        (one.name, one.event, one.is_requirement, states_where(model, [one.condition]))
        for one in model.invariants
    ] == [
        ("lamp.dark", None, False, dark),
        ("Glow", None, False, lit),
        ("lamp.on needs lamp.dark", "lamp.on", True, dark),
        ("lamp.off needs lamp.dark", "lamp.off", True, dark),
        ("g.Rule", "lamp.on", True, lit),
        ("lamp.lit disables lamp.off (in r)", "lamp.off", False, dark),
        ("lamp.lit (in r.a)", None, True, [("dark", "b"), *lit]),
        ("lamp.on needs false (in r.b)", "lamp.on", True, [("dark", "a"), ("lit", "a")]),
    ]


@pytest.mark.parametrize(
    ("declarations", "monitored", "is_off_possible"),
    [
        ("", set(), True),
        ("alphabet lamp.on, lamp.off;", set(), False),
        ("monitor;", {"lamp.on"}, True),
        ("alphabet lamp.on, lamp.off; monitor;", {"lamp.on", "lamp.off"}, True),
        ("alphabet lamp.on, lamp.off; monitor lamp.on;", {"lamp.on"}, False),
    ],
)
def test_alphabets_and_monitors(read, declarations, monitored, is_off_possible):
    model = read(f"{LAMP} supervisor s: {declarations} location: initial; edge lamp.on; end")
    assert model.components[1].is_requirement
    assert model.components[1].monitored == monitored
    assert bool(moves(model, "lamp.off")) == is_off_possible


def test_an_event_in_no_alphabet_is_left_out(read):
    model = read(LAMP + "uncontrollable idle; requirement idle needs false;")
    assert list(model.events) == ["lamp.on", "lamp.off"]
    assert model.invariants == ()


def test_an_input_changes_to_any_other_value_at_any_time(read):
    model = read("""
        group g: input int[-1..1] x; end
        plant p: controllable go; location: initial; edge go when g.x = 1; end
    """)
    assert model.domains == {Variable("g.x", "value"): range(-1, 2)}
    assert model.components[0].is_input
    assert states_where(model, model.initial) == [(-1,), (0,), (1,)]
    changes = ["g.x.to_minus_1", "g.x.to_0", "g.x.to_1"]
    assert model.events == {**dict.fromkeys(changes, False), "p.go": True}
    assert moves(model, "g.x.to_0") == {(-1,): (0,), (1,): (0,)}
    assert moves(model, "p.go") == {(1,): (1,)}


def test_definitions_take_every_kind_of_parameter(read):
    model = read("""
        cell: Cell(b, a.up, a.high);
        a: Switch(0); b: Switch(1);
        group def Cell(Switch other; controllable event e~; location there):
          inner: Watch(e, there and other.low);
          requirement def Watch(event f; alg bool ok): location: initial; edge f when not ok; end
          requirement other.up needs there;
        end
        plant def Switch(alg int n):
          controllable up;
          location low: initial n = 0; edge up goto high;
          location high: initial n = 1; edge up;
        end
    """)
    assert [component.name for component in model.components] == ["cell.inner", "a", "b"]
    assert states_where(model, model.initial) == [("low", "high")]
    assert list(moves(model, "a.up")) == [("low", "low"), ("low", "high"), ("high", "high")]
    assert list(moves(model, "b.up")) == [("high", "low"), ("high", "high")]


def test_names_are_looked_up_from_where_they_are_written(read):
    model = read("""
        const int n = 1, m = 2;
        group def D(alg int given):
          const int n = 3;
          plant p:
            const int n = 4;
            disc int[0..9] near = n, dot = .n, root = ^n, outer = m, argument = given;
            location: initial;
          end
        end
        group g:
          const int n = 5, m = 6;
          d: D(n + .n);
        end
    """)
    assert [condition.operands[1].value for condition in model.initial] == [4, 3, 1, 2, 6]


def test_enumerations_with_the_same_literals_are_alike(read):
    model = read("""
        group g: enum F = a, b; end
        plant p: enum E = a, b; disc E x = g.b; location: initial; end
    """)
    assert states_where(model, model.initial) == [("b",)]


def test_each_file_is_imported_once_from_beside_its_importer(read):
    model = read(
        'import "parts/a.cif", "parts\\\\b.cif"; import "model.cif";'
        "group hall: requirement left.lamp.on needs right.lamp.dark; end",
        parts__a='namespace hall.left; import "b.cif";' + LAMP,
        parts__b='import "../parts/a.cif"; group hall: group right:' + LAMP + "end end",
    )
    assert [component.name for component in model.components] == [
        "hall.right.lamp",
        "hall.left.lamp",
    ]
    assert moves(model, "hall.left.lamp.on") == {("dark", "dark"): ("dark", "lit")}


def test_escapes_comments_annotations_and_output_change_nothing(read):
    model = read("""
        @@doc("a; (model")
        svgfile "a.svg"; /* plant q: // */
        @doc("x", size: f(1.5, [2]))
        plant automaton $plant: // end
          controllable $time;
          @plain disc bool $value;
          print fmt("%s;", time / 2) for event;
          location $end: initial; edge $plant.$time do $value := true;
          svgout id "a" text value if $value: "on" else "off" end;
        end
    """)
    assert list(model.domains) == [Variable("plant", "at"), Variable("plant", "value")]
    assert moves(model, "plant.time")["end", False] == ("end", True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows(tmp_path, encoding):
    path = tmp_path / "lamp.cif"
    path.write_text("// Café" + LAMP, encoding=encoding, newline="\r\n")
    assert read_cif(path).components[0].edges[1].origin == f"{path}:5"
