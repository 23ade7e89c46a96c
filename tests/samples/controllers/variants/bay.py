"""A plant whose events carry tuples and enums. A stored batch has its fingerprint."""

from enum import Enum

from bp import Event, Program, named, sync
from bpevo import Plant


class Colour(Enum):
    RED = 1


def crane():
    while True:
        yield sync(request=[Event("load", (Colour.RED, 1)), Event("leave", "north gate")])


def count(context, event):
    context.update("bay", crates=context["bay"].crates + 1 if event.name == "load" else 0)


program = Program()
program.entity("bay", crates=0)
program.add(crane)
program.effect(named("load", "leave"), count)
program.always("room", lambda context: context["bay"].crates <= 1)
plant = Plant(program, controllable=named("load"))
