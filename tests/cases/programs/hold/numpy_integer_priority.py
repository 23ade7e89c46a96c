"""Three jobs bid with priorities from a NumPy array, in a fixed order; holds, with 4 states."""

import numpy as np

from bp import Event, Program, sync

URGENCY = np.array([1, 3, 2])


def job(number):
    yield sync(request=Event("run", number), priority=URGENCY[number])


program = Program()
for number in range(3):
    program.add(job, number)
