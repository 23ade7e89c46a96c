"""Guards as a supervisor automaton in CIF, the language of Eclipse ESCET.

For a plant in CIF, the file imports the plant and uses its own names. A net is written out as
plant automata, and a plant in Python as its events and input variables.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from bpfiles.errors import InputError, quoted
from bpfiles.models.cif import KEYWORDS
from bpfiles.models.expressions import Constant, Expression, Value, Variable
from bpfiles.models.model import AT, TOKENS, VALUE, Model
from bpfiles.models.starts import first_values
from players.export.guards.form import Guards
from players.export.guards.spelling import ATOM, PREFIX, Identifiers, Signs, Spelling, template


class _Cif(Spelling):
    SIGNS = Signs("not ", "and", "or", "=", "!=", "div", "mod", "false", "true")

    def choice(self, condition: Expression, then: str, otherwise: str) -> str:
        return f"if {self.text(condition)}: {then} else {otherwise} end"

    def symbol_test(self, variable: Variable, symbol: str, is_equal: bool) -> tuple[str, int]:
        if variable.attribute != AT:
            return super().symbol_test(variable, symbol, is_equal)
        location = _escaped(f"{variable.entity}.{symbol}")
        return (location, ATOM) if is_equal else (f"not {location}", PREFIX)


def cif_source(guards: Guards, heading: list[str], model: Model | None, path: str | None) -> str:
    """Return a supervisor. If the model is in CIF, `path` is how the new file reaches it."""
    signals = guards.signals
    if model and path:
        if not (path.isascii() and path.isprintable()):
            raise InputError(f"CIF is ASCII, so it cannot import {quoted(path)}; rename that")
        used = [*model.events, *[component.name for component in model.components]]
        names = Identifiers({name.split(".")[0] for name in used}.__contains__)
        events = {event: _escaped(event) for event in guards.events}
        variables = {one.variable: _escaped(one.label) for one in guards.inputs}
        variables |= _inputs_of(model, guards)
        plant: dict[str, Any] = {"path": re.sub(r'(?=["\\])', r"\\", path), "places": {}}
    else:
        names = Identifiers({TOKENS}.__contains__)
        events, variables, places = _declared(guards, model, names)
        plant = {"path": None, "places": places}
    supervisor = names.one("bpevo_supervisor")
    variables |= names.of({signal.variable: signal.label for signal in guards.memory})
    # Enumerations with the same literals are compatible, so the plant's own need not be found.
    enumerated = [one for one in guards.inputs if one.kind is str and one.variable.attribute != AT]
    groups = names.of({one.variable: f"bpevo_{one.label}" for one in enumerated})
    literals = {one.variable: _literals(one.values, is_imported=bool(path)) for one in enumerated}
    symbols = {
        (variable, value): f"{groups[variable]}.{name}"
        for variable in groups
        for value, name in literals[variable].items()
    }
    spelled = {name for some in literals.values() for name in some.values()}
    return template("guards.cif.jinja").render(
        plant,
        guards=guards,
        heading=heading,
        model=model,
        first_values=first_values(model) if model and not path else {},
        supervisor=supervisor,
        events=events,
        groups=groups,
        literals=literals,
        enumeration=Identifiers(spelled.__contains__).one("Values"),
        spell=_Cif(variables, symbols),
        within_place=_Cif(dict.fromkeys(signals, TOKENS), {}),
        constant=Constant,
    )


def _declared(
    guards: Guards, net: Model | None, names: Identifiers
) -> tuple[dict[str, str], dict[Variable, str], dict[str, str]]:
    """Return the names of events, inputs and places, for a plant that the file declares itself."""
    events = _all_escaped(names.of({event: event for event in guards.events}))
    if net is None:
        labels = {one.variable: one.label.removeprefix("context[") for one in guards.inputs}
        return events, _all_escaped(names.of(labels)), {}
    places = _all_escaped(names.of({place.name: place.name for place in net.components}))
    variables = {Variable(place, TOKENS): f"{name}.{TOKENS}" for place, name in places.items()}
    return events, variables, places


def _inputs_of(model: Model, guards: Guards) -> dict[Variable, str]:
    """Return the names of the inputs that a model declares, which CIF changes without events."""
    inputs = [component for component in model.components if component.is_input]
    for component in inputs:
        for event in component.alphabet:
            for reaction in guards.reactions.get(event, ()):
                raise InputError(
                    f"{reaction.origin} cannot be exported: in CIF the input {component.name} "
                    "changes without an event"
                )
    return {Variable(component.name, VALUE): _escaped(component.name) for component in inputs}


def _literals(values: Sequence[Value], is_imported: bool) -> dict[str, str]:
    texts = {str(value): str(value) for value in values}
    return _all_escaped(texts if is_imported else Identifiers(lambda _: False).of(texts))


def _all_escaped(names: Mapping[Any, str]) -> dict[Any, str]:
    return {key: _escaped(name) for key, name in names.items()}


def _escaped(name: str) -> str:
    """Return a dotted name, with a `$` before each part that is a keyword."""
    return ".".join(f"${part}" if part in KEYWORDS else part for part in name.split("."))
