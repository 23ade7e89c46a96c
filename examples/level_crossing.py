"""A level crossing with two tracks.

bpevo check examples/level_crossing.py:hasty    the barrier rises in front of the second train
bpevo check examples/level_crossing.py          holds
"""

from bp import Behaviour, Context, Entity, Event, Program, named, sync

TRACKS = ("north", "south")
LOWER, RAISE = Event("lower"), Event("raise")


def train(track: str) -> Behaviour:
    while True:
        for action in ("approach", "enter", "leave"):
            yield sync(request=Event(action, track))


def barrier() -> Behaviour:
    while True:
        yield sync(wait_for=named("approach"), block=named("enter"))
        yield sync(request=LOWER, block=named("enter"), hot=True)
        yield sync(wait_for=named("leave"))
        yield sync(request=RAISE)


def hold_barrier(track: Entity) -> Behaviour:
    yield sync(block=RAISE)


def move_train(context: Context, event: Event) -> None:
    place = {"approach": "near", "enter": "crossing", "leave": "away"}[event.name]
    context.update(event.data, train=place)


def is_safe(context: Context) -> bool:
    return context["barrier"].down or all(context[name].train != "crossing" for name in TRACKS)


hasty = Program()
hasty.entity("barrier", down=False)
for name in TRACKS:
    hasty.entity(name, "track", train="away")
    hasty.add(train, name)
hasty.add(barrier)
hasty.effect(named("approach", "enter", "leave"), move_train)
hasty.effect([LOWER, RAISE], lambda context, event: context.update("barrier", down=event == LOWER))
hasty.always("no train crosses an open road", is_safe)

program = Program()
program.include(hasty)
program.query("busy tracks", lambda track: track.train != "away", kind="track")
program.bind("busy tracks", hold_barrier)
program.sometimes("the road opens again", RAISE)

if __name__ == "__main__":
    print(program.run(seed=1, max_steps=10))
