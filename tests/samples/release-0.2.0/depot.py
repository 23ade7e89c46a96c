"""A plant and two programs that fail. Stored runs and traces rest on their behaviour."""

from enum import Enum

from bp import Event, Program, choose, named, sync
from bpevo import Plant


class Colour(Enum):
    RED = 1
    BLUE = 2


def crane():
    while True:
        colour = yield choose(list(Colour))
        yield sync(request=Event("load", (colour, 1)))


def lorry():
    while True:
        yield sync(wait_for=named("load"))
        yield sync(request=Event("leave", "north gate"))


def load(context, event):
    context.update("bay", crates=context["bay"].crates + 1, busy=True)


def leave(context, event):
    context.update("bay", crates=0, busy=False)


program = Program()
program.entity("bay", crates=0, busy=False)
program.add(crane)
program.add(lorry)
program.effect(named("load"), load)
program.effect(named("leave"), leave)
program.always("room", lambda context: context["bay"].crates <= 1)
plant = Plant(program, controllable=named("load"))

unserved = Program()
unserved.entity("bay", busy=False)
unserved.start_in("shift", [{}, {"bay": {"busy": True}}])
unserved.add(crane)
unserved.leads_to("cleared", lambda context: context["bay"].busy, named("leave"))


def after(awaited, requested):
    yield sync(request=Event("ready"))
    yield choose([1, 2])
    yield sync(wait_for=awaited)
    yield sync(request=requested)


stuck = Program()
stuck.add(after, Event("open", (0, 1)), Event("shut"))
stuck.add(after, Event("shut"), Event("open", (0, 1)))
