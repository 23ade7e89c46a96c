import itertools
import re
from pathlib import Path
from random import Random

import pytest

from bpfiles.writing import to_yaml
from players import Condition
from players.controllers import (
    BlockingRule,
    Controller,
    controller_data,
    read_controller,
    rule_sentence,
)
from players.plants.conditions import parse_plant_condition
from players.plants.facts import Reading
from players.plants.patterns import Pattern
from players.plants.words import clauses


def read_back(rule):
    Path("guard.yaml").write_text(to_yaml(controller_data(Controller((rule,)))), encoding="utf-8")
    return read_controller("guard.yaml").rules[0]


@pytest.mark.parametrize(
    ("name", "said"),
    [
        *[(name, name) for name in ("LTS.signs.stop1", "p-1", "1st", "12", "if", "true", "no")],
        *[(name, name) for name in ("context", "after", "Förderband", "1e3", "a.class")],
        *[(name, f'"{name}"') for name in ("free fork", "a, b", "t(1)", "- a", "x: y", "#1")],
    ],
)
def test_names_from_model_files_come_back_and_read_as_they_are(name, said):
    when = (
        Condition.on(Reading("value", (name, "at")), "==", "l2"),
        Condition.on(Reading("value", (name, "tokens")), ">=", 2),
        Condition.on(Reading("since", ((Pattern(name),), ()))),
    )
    rule = BlockingRule((Pattern(name),), when)
    assert read_back(rule) == rule
    assert rule_sentence(rule) == (
        f"Block {said} while {said} is at l2, {said}.tokens is at least 2 and {said} has happened."
    )


def test_a_dotted_event_needs_no_quotes_in_a_condition():
    assert parse_plant_condition("since(p1.take, p1.a.put)") == parse_plant_condition(
        'since("p1.take", "p1.a.put")'
    )


def test_a_count_of_many_long_names_comes_back():
    facts = [Reading("value", (f"station.conveyor.sensor{n}", "at")) for n in range(150)]
    terms = tuple((1, Condition.on(fact, "==", "on")) for fact in facts)
    rule = BlockingRule((Pattern("go"),), (Condition(terms, ">=", 3),))
    assert read_back(rule) == rule


@pytest.mark.parametrize(
    ("conditions", "words"),
    [
        ("A + B + C >= 2", "at least 2 of: A; B; C"),
        ("A + B + C < 2", "at most 1 of: A; B; C"),
        ("-A - B - C >= -1", "at most 1 of: A; B; C"),
        ("A + B + C == 2", "exactly 2 of: A; B; C"),
        ("A + B == 0", "none of: A; B"),
        ("2 * A + 2 * B + 2 * C >= 3", "at least 2 of: A; B; C"),
        ("A + B >= 1", "either A or B"),
        ("2 * A + B + C >= 2", "either A or (B and C)"),
        ("2 * A + B + C >= 3", "A and (B or C)"),
        ("A + B - C >= 1", "at least 2 of: A; B; c is not at on"),
        ("A + 2 * B + C + D >= 3", "these add up to at least 3: 2 if B; 1 if A; 1 if C; 1 if D"),
        ("D; A + B + C >= 2", "D and (at least 2 of: A; B; C)"),
        ('A + (a.at == "off") >= 1', "a is at either on or off"),
        ('A + (a.at == "off") + B >= 1', "at least 1 of: a is at either on or off; B"),
        ('(a.at != "on") + (a.at != "off") + B >= 3', "a is at neither on nor off and B"),
        ('a.at != "on"; B; a.at != "off"', "a is at neither on nor off and B"),
        ("p.tokens + 2 * q.tokens >= 3", "p.tokens + 2 * q.tokens is at least 3"),
    ],
)
def test_counts_and_sums_read_plainly(conditions, words):
    written = re.sub("[A-D]", lambda name: f'({name[0].lower()}.at == "on")', conditions)
    rule = BlockingRule((Pattern("go"),), tuple(map(parse_plant_condition, written.split("; "))))
    expected = re.sub("[A-D]", lambda name: f"{name[0].lower()} is at on", words)
    assert rule_sentence(rule) == f"Block go while {expected}."


def understood(text, places):
    """Evaluate a clause as a reader would, from its innermost brackets outwards."""

    def located(match):
        is_listed = places[match[1]] in re.findall(r"l\d", match[0])
        return str(is_listed != bool(re.search("not|neither", match[0])))

    text = re.sub(r"(\w) is (not )?at (n?either )?l\d((,| n?or) l\d)*", located, text)
    while "(" in text:
        text = re.sub(r"\(([^()]*)\)", lambda match: str(understood(match[1], places)), text)
    lead, colon, items = text.replace("none", "exactly 0").partition(": ")
    if not colon:
        return "True" in text if " or " in text else "False" not in text
    total = sum(int(weight or 1) for weight in re.findall(r"(?:(\d+) if )?True", items))
    amount, bound = re.search(r"(least|most|not exactly|exactly) (-?\d+)", lead).groups()
    excess = total - int(bound)
    answers = {"least": excess >= 0, "most": excess <= 0, "exactly": excess == 0}
    return answers.get(amount, excess != 0)


def test_the_words_for_a_sum_of_truths_mean_the_same():
    random = Random(1)
    for _ in range(300):
        terms = [
            f"{random.choice([1, 1, 1, 1, 2, 3, -1, -2])} * "
            f'({random.choice("aabc")}.at {random.choice(["==", "!="])} "l{random.randrange(3)}")'
            for _ in range(5)
        ]
        comparison = random.choice([">=", ">=", ">=", ">", "<=", "<", "==", "!="])
        total = f"{' + '.join(terms)} {comparison} {random.randint(-2, 7)}"
        condition = parse_plant_condition(total)
        (words,) = clauses([condition])
        for values in itertools.product(["l0", "l1", "l2"], repeat=3):
            places = dict(zip("abc", values, strict=True))
            found = sum(
                weight
                for weight, test in condition.terms
                if test.accepts(places[test.subject.subject[0]])
            )
            assert understood(words, places) == condition.accepts(found), (total, words)
