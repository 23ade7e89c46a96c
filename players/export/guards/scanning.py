"""Guards as code that is called in each scan: a function block of IEC 61131-3, or C99.

Both have the same parts. A call first follows the event that has just happened, reading the values
that it kept from the call before, and then works out every guard.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from bpfiles.models.expressions import TRUE, Constant, Expression, Variable
from players.export.guards.form import Guards
from players.export.guards.spelling import Identifiers, Signs, Spelling, template

_LONGEST_PREFIX = 16
_ST_TYPES = (
    "BOOL|BYTE|[DL]?WORD|U?[SDL]?INT|L?REAL|L?TIME|L?DATE|L?TOD|L?DT|L?TIME_OF_DAY|L?DATE_AND_TIME"
    "|W?STRING|W?CHAR|BCD"
)
# Of the standard's keywords, types and functions, and of common dialects', those that could be met:
# nearly every name has two words, as an entity and its attribute do. A suffix must free each.
_ST_RESERVED = re.compile(
    rf"(END|VAR|ANY)(_[A-Z]+)*|(({_ST_TYPES})_){{0,2}}(TO|TRUNC)(_({_ST_TYPES}))+"
    rf"|(ADD|SUB|MUL|DIV|CONCAT|SPLIT|CTU|CTD|CTUD|TON|TOF|TP)_({_ST_TYPES})(_[A-Z]+)*|{_ST_TYPES}"
    r"|FUNCTION_BLOCK|NON_RETAIN|READ_ONLY|READ_WRITE|[RF]_(EDGE|TRIG)|INITIAL_STEP|REF_TO"
    r"|AND_THEN|OR_ELSE|DAY_OF_WEEK|IS_VALID(_BCD)?|(LOWER|UPPER)_BOUND|FROM_[A-Z]+_ENDIAN"
    r"|FB_(INIT|REINIT|EXIT)|[A-Z]+"
)
# The same for C and C++. A name in capitals alone could be any header's macro.
_C_RESERVED = re.compile(
    r"[A-Z][A-Z0-9_]*[A-Z]|[a-z]+|(and|or|xor|not)_eq|static_assert|thread_local|typeof_unqual"
    r"|(const|static|dynamic|reinterpret)_cast|co_(await|return|yield)|(w?char|size|u?int)\d*_t"
)


class _StructuredText(Spelling):
    SIGNS = Signs("NOT ", "AND", "OR", "=", "<>", "/", "MOD", "FALSE", "TRUE")
    integer = "DINT"

    def choice(self, condition: Expression, then: str, otherwise: str) -> str:
        if (then, otherwise) == (self.number(1), self.number(0)):
            return f"BOOL_TO_{self.integer}({self.text(condition)})"
        # Left to itself, a compiler may give constants the smallest type that holds them.
        typed = [re.sub(r"^(?=-?\d+$)", f"{self.integer}#", one) for one in (otherwise, then)]
        return f"SEL({self.text(condition)}, {', '.join(typed)})"


class _WideStructuredText(_StructuredText):
    integer = "LINT"

    def number(self, value: int) -> str:
        return f"LINT#{value}"


class _C(Spelling):
    SIGNS = Signs("!", "&&", "||", "==", "!=", "/", "%", "false", "true")
    integer = "long"

    def number(self, value: int) -> str:
        return f"{value}L"  # An `int` may have only 16 bits.

    def choice(self, condition: Expression, then: str, otherwise: str) -> str:
        return f"({self.conjunct(condition)} ? {then} : {otherwise})"


class _WideC(_C):
    integer = "long long"

    def number(self, value: int) -> str:
        return f"{value}LL"


def structured_text(guards: Guards, name: str, heading: list[str]) -> str:
    """Return a function block with its types. `heading` has the paragraphs of its first comment."""
    names = Identifiers(_ST_RESERVED.fullmatch, fold=str.upper)
    names.of({word: word for word in ("no_event", "last_event", "has_fault", "has_started")})
    parts = _parts(guards, _prefix(name), names, names, "")
    copies = {
        one.variable: f"before_{parts['variables'][one.variable]}"
        for one in guards.read_from_before
    }
    spelling = _StructuredText if guards.bits == 32 else _WideStructuredText
    now = spelling(parts["variables"], parts["symbols"])
    before = spelling(names.of(copies), parts["symbols"])
    return template("guards.st.jinja").render(parts, heading=heading, now=now, before=before)


def c_source(guards: Guards, name: str, heading: list[str]) -> str:
    """Return a file that can be its own header. `heading` is as for `structured_text`."""
    prefix = _prefix(name)
    names, members = Identifiers(lambda _: False), Identifiers(_C_RESERVED.fullmatch)
    ours = ("inputs", "memory", "state", "guards", "init", "scan", "no_event")
    names.of({word: f"{prefix}_{word}" for word in ours})
    members.one("has_fault")
    parts = _parts(guards, prefix, names, members, f"{prefix}_")
    spelling = _C if guards.bits == 32 else _WideC
    now, before = (
        spelling(_paths(guards, parts["variables"], *holders), parts["symbols"])
        for holders in (("inputs->", "state->memory."), ("before.inputs.", "before.memory."))
    )
    return template("guards.c.jinja").render(parts, heading=heading, now=now, before=before)


def _prefix(name: str) -> str:
    return Identifiers(lambda _: False).one(name)[:_LONGEST_PREFIX].rstrip("_")


def _paths(
    guards: Guards, members: Mapping[Variable, str], inputs: str, memory: str
) -> dict[Variable, str]:
    paths = {signal.variable: inputs + members[signal.variable] for signal in guards.inputs}
    return paths | {signal.variable: memory + members[signal.variable] for signal in guards.memory}


def _parts(
    guards: Guards, prefix: str, names: Identifiers, members: Identifiers, lead: str
) -> dict[str, Any]:
    """Return what a template needs, with a name for everything. `lead` starts each constant."""
    block, event_type = names.one(f"{prefix}_controller"), names.one(f"{prefix}_event")
    signals = guards.signals
    labels = {variable: signal.label for variable, signal in signals.items()}
    variables = members.of({key: label.removeprefix("context[") for key, label in labels.items()})
    outputs = members.of({event: f"allow_{event}" for event in guards.clauses})
    events = names.of({event: f"{lead}on_{event}" for event in guards.events})
    enumerated = [variable for variable, signal in signals.items() if signal.kind is str]
    symbols = {
        (variable, value): f"{lead}{variables[variable]}_{value}"
        for variable in enumerated
        for value in signals[variable].values
    }
    return {
        "guards": guards,
        "prefix": prefix,
        "block": block,
        "event_type": event_type,
        "variables": variables,
        "outputs": outputs,
        "events": events,
        "symbols": names.of(symbols),
        "types": names.of({key: f"{prefix}_{variables[key]}_type" for key in enumerated}),
        "numbers": [signal for signal in guards.inputs if signal.kind is int],
        "truths": [variable for variable, signal in signals.items() if signal.kind is bool],
        "constant": Constant,
        "always": TRUE,
    }
