"""Dining philosophers: a deadlock, its fix, and the starvation that the fix leaves.

bpevo check examples/philosophers.py:naive     finds the deadlock
bpevo check examples/philosophers.py           holds, since forks are taken in order
bpevo check examples/philosophers.py:hungry    finds a philosopher who never eats
bpevo check examples/philosophers.py:banquet --engine symbolic     holds for sixty of them
"""

from bp import Behaviour, Event, Program, sync


def philosopher(seat: int, first: int, second: int, must_eat: bool) -> Behaviour:
    while True:
        yield sync(request=Event("take", (seat, first)), hot=must_eat)
        yield sync(request=Event("take", (seat, second)), hot=must_eat)
        yield sync(request=Event("put", (seat, first)))
        yield sync(request=Event("put", (seat, second)))


def fork(number: int, neighbours: tuple[int, int]) -> Behaviour:
    takes = [Event("take", (seat, number)) for seat in neighbours]
    puts = [Event("put", (seat, number)) for seat in neighbours]
    while True:
        yield sync(wait_for=takes)
        yield sync(wait_for=puts, block=takes)


def table(count: int, in_order: bool = True, must_eat: bool = False) -> Program:
    dinner = Program()
    for seat in range(count):
        forks = [seat, (seat + 1) % count]
        if in_order:
            forks.sort()
        dinner.add(philosopher, seat, *forks, must_eat, name=f"philosopher {seat}")
        dinner.add(fork, seat, (seat, (seat - 1) % count), name=f"fork {seat}")
    return dinner


naive = table(3, in_order=False)
program = table(3)
hungry = table(3, must_eat=True)
banquet = table(60)

if __name__ == "__main__":
    print(program.run(seed=1, max_steps=12))
