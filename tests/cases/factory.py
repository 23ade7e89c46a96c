"""Two machines and a buffer of one place, with handwritten controllers and hopeless relatives."""

from bp import Event, Program, choose, named, sync, where
from bpevo import Plant


def machine(number):
    while True:
        yield sync(request=Event(f"start{number}"))
        yield sync(request=Event(f"finish{number}"))


def buffer(places):
    items = 0
    while True:
        event = yield sync(wait_for=named("finish1", "start2"))
        items += 1 if event.name == "finish1" else -1
        assert 0 <= items <= places, "the buffer overflows or runs dry"


def factory(places):
    line = Program()
    line.add(machine, 1, name="first")
    line.add(machine, 2, name="second")
    line.add(buffer, places)
    return line


program = factory(1)
starts = named("start1", "start2")
plant = Plant(program, starts)
roomy = Plant(factory(2), starts)
hopeless = Plant(program, named("start1"))
bad_goal = Plant(program, starts, marked=lambda context: 1 / 0)
bad_set = Plant(program, where(lambda event: event.data[0]))


def controller():
    """Lets only one machine work at a time."""
    while True:
        yield sync(wait_for=Event("finish1"), block=Event("start2"))
        yield sync(wait_for=Event("finish2"), block=Event("start1"))


def pushy():
    yield sync(request=Event("start1"))


def gambler():
    while True:
        yield sync(request=Event("toss"))
        is_loaded = yield choose([False, True])
        event = yield sync(request=[Event("fire"), Event("pass")])
        assert not (is_loaded and event.name == "fire")


def secretive():
    game = Program()
    game.add(gambler)
    return Plant(game, named("fire"))
