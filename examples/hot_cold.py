"""Hot and cold taps. Each requirement is one b-thread, and a new one changes none of the others.

Run it with `python examples/hot_cold.py`, or check it with `bpevo check examples/hot_cold.py`.
"""

from bp import Behaviour, Event, Program, sync

HOT, COLD = Event("hot"), Event("cold")


def pour(water: Event) -> Behaviour:
    for _ in range(3):
        yield sync(request=water)


def never_scald() -> Behaviour:
    previous = None
    while True:
        water = yield sync(wait_for=[HOT, COLD])
        assert (previous, water) != (HOT, HOT), "hot twice in a row"
        previous = water


def alternate() -> Behaviour:
    while True:
        yield sync(wait_for=COLD, block=HOT)
        yield sync(wait_for=HOT, block=COLD)


unmixed = Program()
unmixed.add(pour, HOT)
unmixed.add(pour, COLD)
unmixed.add(never_scald)

program = Program()
program.include(unmixed)
program.add(alternate)

if __name__ == "__main__":
    print(program.run())
