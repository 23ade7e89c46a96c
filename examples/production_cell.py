"""A production cell: a lathe, a buffer and a mill, with one robot that carries parts between them.

Left alone, the robot overfills the buffer, or puts a part into a mill that is not free. A
controller may hold back the lathe's start and the robot's picks; what has begun runs to its end.

    python examples/production_cell.py
    bpevo check examples/production_cell.py
    bpevo evolve controller --plant examples/production_cell.py
"""

from bp import Behaviour, Context, Entity, Event, Program, named, sync
from verification import Plant

CAPACITY = 2
NEXT_STATION = {"lathe": "buffer", "buffer": "mill"}


def operator() -> Behaviour:
    """Start the lathe on a new blank whenever the last one has been taken out."""
    while True:
        yield sync(request=Event("start", "lathe"))
        yield sync(wait_for=Event("pick", "lathe"))


def machining(machine: Entity) -> Behaviour:
    yield sync(request=Event("finish", machine.id))


def shipping(mill: Entity) -> Behaviour:
    yield sync(request=Event("ship"))


def calling_the_robot(station: Entity) -> Behaviour:
    while True:
        yield sync(request=Event("pick", station.id))


def robot() -> Behaviour:
    while True:
        picked = yield sync(wait_for=named("pick"))
        yield sync(request=Event("place", NEXT_STATION[picked.data]), block=named("pick"))


def start(context: Context, event: Event) -> None:
    context.update("lathe", state="working", parts=1)


def finish(context: Context, event: Event) -> None:
    context.update(event.data, state="done")


def pick(context: Context, event: Event) -> None:
    context.update(event.data, parts=context[event.data].parts - 1)
    context.update("robot", holding=True)
    if event.data == "lathe":
        context.update("lathe", state="idle")


def place(context: Context, event: Event) -> None:
    context.update(event.data, parts=context[event.data].parts + 1)
    context.update("robot", holding=False)
    if event.data == "mill":
        context.update("mill", state="working")


def ship(context: Context, event: Event) -> None:
    context.update("mill", state="idle", parts=0)


def has_a_part_ready(station: Entity) -> bool:
    if station.id == "buffer":
        return station.parts > 0
    return station.id == "lathe" and station.state == "done"


def nothing_overflows(context: Context) -> bool:
    return context["buffer"].parts <= CAPACITY and context["mill"].parts <= 1


def is_empty(context: Context) -> bool:
    stations = ("lathe", "buffer", "mill")
    return not context["robot"].holding and not any(context[id].parts for id in stations)


program = Program()
program.entity("lathe", "machine", state="idle", parts=0)
program.entity("mill", "machine", state="idle", parts=0)
program.entity("buffer", parts=0)
program.entity("robot", holding=False)
for effect in (start, finish, pick, place, ship):
    program.effect(effect.__name__, effect)

program.query("working", lambda machine: machine.state == "working", kind="machine")
program.query("milled", lambda entity: entity.id == "mill" and entity.state == "done")
program.query("ready", has_a_part_ready)
program.bind("working", machining)
program.bind("milled", shipping)
program.bind("ready", calling_the_robot)
program.add(operator)
program.add(robot)
program.always("nothing overflows", nothing_overflows)

plant = Plant(program, controllable=named("start", "pick"), marked=is_empty)

if __name__ == "__main__":
    print(*program.run(seed=1, max_steps=8), sep="\n")
