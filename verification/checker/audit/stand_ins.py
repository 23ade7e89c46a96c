"""Finding out, in one process, whether a program only asks its sets what is in them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from types import CellType
from typing import Any

from bp import Program
from verification.checker.anatomy import dissect
from verification.checker.traits import is_unordered

_OTHER_USES = [
    f"__{name}__"
    for names in (
        "getattribute iter repr str format hash eq ne lt le gt ge",
        "or ror ior and rand iand sub rsub isub xor rxor ixor",
    )
    for name in names.split()
]


def uses_only_members(
    replay: Callable[[Program], object], program: Program, holders: Iterable[Any]
) -> bool:
    """Replay with stand-ins for the sets in `holders`, which spoils them for this process."""
    uses: list[object] = []

    def note(*arguments: object) -> None:
        uses.append(None)
        raise TypeError("a stand-in for a set")

    def stand_in(value: Any) -> Any:
        if not is_unordered(value):
            return value
        methods: dict[str, Any] = dict.fromkeys(_OTHER_USES, note)
        methods["__contains__"] = lambda _, member: member in value
        methods["__len__"] = lambda _: len(value)
        return type("StandIn", (), methods)()

    for holder in holders:
        if type(holder) is list:
            holder[:] = map(stand_in, holder)
        elif type(holder) is CellType:
            holder.cell_contents = stand_in(holder.cell_contents)
        else:
            named = holder if type(holder) is dict else getattr(holder, "__dict__", {})
            named.update({key: stand_in(value) for key, value in named.items()})
        if any(map(is_unordered, dissect(holder).parts)):
            return False
    return replay(program) is None and not uses
