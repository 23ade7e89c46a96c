import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bpfiles import InputError
from bpfiles.writing import to_yaml
from players import Condition
from players.controllers import (
    BlockingRule,
    Controller,
    controller_data,
    read_controller,
    rule_sentence,
)
from players.plants.facts import Reading
from players.plants.patterns import ANY, Pattern

TEXT = st.text(max_size=6) | st.sampled_from(
    ["_", "true", "None", "context", "a b", " a", "1", "="]
)
ATOMS = st.none() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT
VALUES = st.recursive(ATOMS, lambda inner: st.lists(inner, max_size=3).map(tuple), max_leaves=4)
PATTERNS = st.builds(Pattern, TEXT, st.just(ANY) | VALUES | st.tuples(VALUES, st.just(ANY)))
SIDES = st.lists(PATTERNS, max_size=2).map(tuple)
PATHS = st.tuples(TEXT | st.integers(), VALUES)
READINGS = st.one_of(
    st.builds(Reading, st.sampled_from(["value", "len"]), PATHS, st.booleans()),
    st.builds(Reading, st.just("has"), st.tuples(TEXT, TEXT, VALUES), st.booleans()),
    st.builds(Reading, st.just("count"), st.tuples(TEXT), st.booleans()),
    st.builds(Reading, st.sampled_from(["since", "times"]), st.tuples(SIDES, SIDES), st.booleans()),
)
CONDITIONS = st.builds(
    Condition.on, READINGS, st.sampled_from(["==", "!="]), VALUES | st.just(False)
)


def read_back(controller):
    Path("guard.yaml").write_text(to_yaml(controller_data(controller)), encoding="utf-8")
    return read_controller("guard.yaml")


@settings(max_examples=30)
@given(PATTERNS, CONDITIONS)
def test_any_names_and_values_come_back(pattern, condition):
    controller = Controller((BlockingRule((pattern,), (condition,)),), (pattern,), "guard")
    assert read_back(controller) == controller


def test_random_rules_come_back(cases):
    generate = runpy.run_path(str(cases / "workshop.py"))["controller"]
    for seed in range(80):
        controller = generate(seed, formulas=seed >= 40)
        assert read_back(controller) == controller


@pytest.mark.parametrize(
    ("condition", "version", "size", "words"),
    [
        ("a.n + 2 * (b.n == 1) >= 2", 1, 3, "while a.n + (2 if b.n is 1) is at least 2"),
        ("after(a.n % 3) == 0", 2, 3, "if afterwards a.n % 3 == 0"),
        ("after(a.n) > max(a.n, b.n)", 2, 4, "if after(a.n) > max(a.n, b.n)"),
        ("(a.n == b.n) + len(c.items) >= 2", 2, 4, "while (a.n == b.n) + len(c.items) >= 2"),
    ],
)
def test_only_a_formula_needs_format_2(condition, version, size, words):
    controller = read(f"rules:\n- block: go\n  when: [{condition}]")
    assert controller_data(controller)["format"] == version
    assert controller_data(controller)["rules"][0]["when"] == [condition]
    assert (controller.size, rule_sentence(controller.rules[0])) == (size, f"Block go {words}.")


def read(text):
    Path("guard.yaml").write_text(text)
    return read_controller("guard.yaml")


@pytest.mark.parametrize(
    ("key", "items"),
    [
        ("block", ["take(0, 1)", "put", "take(_, 2)"]),
        ("block", ["take(0, _, (1, 2))"]),
        ("block", ['take("a)", 1)']),
        ("when", ["since(take(0, 1), put(0, _))", "surplus(a, b) > 1"]),
    ],
)
def test_commas_need_no_quotes_in_a_list_in_brackets(key, items):
    heading = "controllable: take\nrules:\n- "
    by_line = "".join(f"\n  - {item}" for item in items)
    assert read(f"{heading}{key}: [{', '.join(items)}]") == read(f"{heading}{key}:{by_line}")


def test_a_name_with_a_comma_is_written_as_the_error_advises():
    assert read("""rules:\n- block: '"start, stop"'""").rules[0].block == (Pattern("start, stop"),)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ('rules:\n- block: [take(0, "1", 2)]', 2, "put the whole item in quotes"),
        ("rules:\n- block: start, stop", 2, "Put several events in brackets"),
        ("controllable: start, stop\nrules: []", 1, "Put several events in brackets"),
        ("rules:\n- block: take(0, 1", 2, "expected an event"),
        ('rules:\n- block: [take(0, "a")]', 2, "each item on a line of its own"),
        ("rules:\n- block: a\n  when: [a.b[0] > 1]", 3, "each item on a line of its own"),
        ("rules:\n- block: a\n  when: a.b >", 3, "expected a condition"),
        ("rules:\n- block: a\n  when: a.b > -1e999", 3, "only whole numbers"),
        ('rules:\n- block: a\n  when: a.b > "c"', 3, "needs a number"),
        ('rules:\n- block: a\n  when: a.b % 2 == "c"', 3, "needs a number"),
        ("rules:\n- block: a\n  when: a.b / 2 == 1", 3, "the operators are"),
        ("rules:\n- block: a\n  when: after(1 + after(a.b)) > 1", 3, "a time twice"),
        ("rules:\n- block: a\n  when: sum(a.b) > 1", 3, "a plant's rule cannot take"),
        ("format: 1\nrules:\n- block: a\n  when: a.b == a.c", 4, "needs `format: 2`"),
        ("rules:\n- block: a\n  wehn: a.b", 3, "when"),
        ("rules:\n- block: a\n- when: a.b", 3, "controllable"),
        ("rules:\n- {block: a, name: x}\n- {block: b, name: x}", 3, "two rules"),
        ("rules:\n- block: {a: b}", 2, "expected text"),
    ],
)
def test_errors_name_the_line_and_the_cause(text, line, cause):
    with pytest.raises(InputError, match=f"guard.yaml:{line}.*{cause}"):
        read(text)


def test_controllers_load_no_compiler():
    code = "import sys, players.controllers; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
