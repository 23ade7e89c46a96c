"""A controller's rules for a design review: by their events, each with what it prevents."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bpevo.reports.blocks import (
    Block,
    Card,
    Detail,
    Paragraph,
    RuleGroup,
    Rules,
    Title,
    big_count,
    with_formulas,
)
from bpevo.reports.programs import in_one_line
from bpevo.subjects.plant import ControllerExplanation
from bpfiles.errors import counted, listed
from bpfiles.models.model import Model
from players.controllers import Controller
from players.guards import guards_of
from players.plants.hidden import lost_observers

SIZE = (
    "Size is the number of facts in a controller's conditions, plus the constants inside its "
    "formulas, plus the events that its rules single out from the controllable ones."
)
_EVERY_EVENT = "every controllable event"
_CASE = "A case is an event in a state."
_TRACE = (
    "In a trace, the rule blocks the event in square brackets. Those after it cannot be blocked."
)
_HOW_RULES_DECIDE = (
    "Each rule is a b-thread that only waits and blocks. Their order does not matter."
)
_DEAD_ENDS = ("deadlock", "hang", "no-return", "no-way-out")
_MOST_NAMES = 4
_MOST_RULES_WITH_TRACES = 8
_MOST_RULES_IN_A_SUMMARY = 20


def rules(found: ControllerExplanation, detail: Detail) -> Iterator[Block]:
    """Yield a card for each rule, with what it prevents and blocks if that was measured."""
    cards = {}
    for index, rule in enumerate(found.rules):
        remarks = [*_prevention(rule), *_use(rule)]
        cards[index] = _card(found, index, rule, remarks)
    terms = [SIZE] if found.controller else []
    if detail >= Detail.FULL:
        yield Title(found.name)
        together = [f"Together they have size {found.controller.size}."] if found.controller else []
        terms = [_HOW_RULES_DECIDE, *together, *terms]
    if any(rule.get("blocks") for rule in found.rules):
        terms.append(_CASE)
    if any(rule.get("prevents") for rule in found.rules):
        terms.append(_TRACE)
    groups = _groups(found)
    yield Rules(_owner(found), cards, terms if cards else [], _without_rules(found), groups=groups)


def summary(found: ControllerExplanation) -> Rules:
    """Return as much of the rules as fits a screen."""
    assert found.controller is not None
    every, groups = found.rules, _groups(found)
    shown = [index for group in groups for index in group.numbers][:_MOST_RULES_IN_A_SUMMARY]
    has_traces = len(every) <= _MOST_RULES_WITH_TRACES
    cards = {}
    for index in shown:
        remarks = list(_prevention(every[index], has_traces))
        cards[index] = _card(found, index, every[index], remarks)
    closing = _without_rules(found)
    if len(shown) < len(every):
        more = counted(len(every) - len(shown), "more rule")
        closing = f"And {more}. The report and `bpevo explain` show all, each with a trace."
    elif not has_traces:
        closing = "The report and `bpevo explain` show a shortest trace for each rule."
    terms = [SIZE] if cards else []
    if has_traces and any(rule.get("prevents") for rule in every):
        terms.append(_TRACE)
    return Rules(_owner(found), cards, terms, closing, groups=groups)


def hiding(names: Sequence[str], model: Model | None) -> Iterator[Block]:
    """Yield what a run's rules were not allowed to read."""
    if not names:
        return
    text = f"Hidden from the rules: {listed(names)}."
    if model and (lost := lost_observers(names, model)):
        text += f" Without that, a controller also loses track of {_some_of(lost)}."
    yield Paragraph(text)


def _owner(found: ControllerExplanation) -> str:
    return f"{found.name}: size {found.controller.size}" if found.controller else found.name


def _without_rules(found: ControllerExplanation) -> str:
    """Say what it means that a controller has no rule, if it has none."""
    if found.controller is None or found.controller.rules:
        return ""
    if found.verification is not None and found.verification.maximal:
        return "No rule is needed: the plant's own requirements are enough."
    return "It has no rules, and blocks nothing."


def _card(
    found: ControllerExplanation, index: int, rule: Mapping[str, Any], remarks: list[str]
) -> Card:
    conditions = found.controller.rules[index].when if found.controller else ()
    lines = [with_formulas(rule["sentence"], conditions)] if rule["sentence"] else []
    return Card(rule["name"], lines + [Paragraph(remark, "quiet") for remark in remarks])


def _groups(found: ControllerExplanation) -> list[RuleGroup]:
    controller = found.controller or Controller()
    names, groups = controller.rule_names, []
    for guard in guards_of(controller):
        events = _some_of(found.in_words(guard.events)) if guard.events else _EVERY_EVENT
        also = _also([names[index] for index in guard.also])
        groups.append(RuleGroup(f"For {events}", guard.rules, also))
    return groups


def _also(names: list[str]) -> str:
    return f"Also guarded by {_some_of(names)}." if names else ""


def _some_of(names: list[str]) -> str:
    if len(names) > _MOST_NAMES + 1:
        names = [*names[:_MOST_NAMES], f"{len(names) - _MOST_NAMES:,} more"]
    return listed(names)


def _prevention(rule: Mapping[str, Any], has_trace: bool = True) -> Iterator[str]:
    """Say what would go wrong without a rule, and how that would come about."""
    prevents = rule.get("prevents")
    if not prevents:
        return
    harm = "a dead end" if prevents["kind"] in _DEAD_ENDS else "a failure"
    yield f"Prevents {harm}: {in_one_line(prevents['message'])}"
    if has_trace:
        steps = [*prevents["trace"], f"[{prevents['event']}]", *prevents["sequel"]]
        yield f"Shortest trace: {', '.join(steps)}"


def _use(rule: Mapping[str, Any]) -> Iterator[str]:
    """Say what a rule blocks in the closed loop, if that was measured."""
    if "blocks" not in rule:
        return
    if not rule["blocks"]:
        yield "Never blocks anything."
        return
    cases, alone = big_count(rule["blocks"], "case"), big_count(rule["alone"])
    needless = f" There is no need to in {big_count(rule['needless'])}." if rule["needless"] else ""
    yield f"Blocks in {cases}, and is the only rule to do so in {alone}.{needless}"
    if not rule["prevents"]:
        when = f"after {', '.join(rule['trace'])}" if rule["trace"] else "at the start"
        yield f"For example, it blocks {rule['event']} {when}."
