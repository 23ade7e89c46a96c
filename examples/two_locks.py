"""Three jobs share a database and a log file, and take the two locks in different orders.

There is no context: all the state is in the b-threads' locals, so a controller has to remember
events. It may keep a job waiting for a lock, but cannot stop one from giving a lock back.

    python examples/two_locks.py
    bpevo check examples/two_locks.py
    bpevo evolve controller --plant examples/two_locks.py
"""

from bp import Behaviour, Event, Program, named, sync
from verification import Plant

JOBS = {
    "backup": ("database", "log"),
    "rotate": ("log", "database"),
    "report": ("database",),
}


def job(name: str, locks: tuple[str, ...]) -> Behaviour:
    while True:
        for lock in locks:
            yield sync(request=Event("acquire", (name, lock)))
        yield sync(request=Event("work", name))
        for lock in reversed(locks):
            yield sync(request=Event("release", (name, lock)))


def mutex(lock: str) -> Behaviour:
    acquisitions = [Event("acquire", (name, lock)) for name in JOBS]
    while True:
        taken = yield sync(wait_for=acquisitions)
        yield sync(wait_for=Event("release", taken.data), block=acquisitions)


program = Program()
for name, locks in JOBS.items():
    program.add(job, name, locks, name=name)
    program.always_possible(f"{name} works", Event("work", name))
program.add(mutex, "database")
program.add(mutex, "log")

plant = Plant(program, controllable=named("acquire"))

if __name__ == "__main__":
    trace = program.run(seed=1, max_steps=40)
    print(*trace, trace.outcome, sep="\n")
