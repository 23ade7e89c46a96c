"""Tries a discount on one record; fails, as without copy() the record is a view of the table."""

import numpy as np

from bp import Event, Program, choose, sync


def pricing():
    table = np.array([(1, 100), (2, 250)], dtype=[("item", "i4"), ("price", "i4")])
    if (yield choose(["careful", "quick"])) == "careful":  # noqa: SIM108
        draft = table[0].copy()
    else:
        draft = table[0]
    yield sync(request=Event("try a discount"))
    draft["price"] -= 10
    assert table["price"][0] == 100, "the draft changed the price list"


program = Program()
program.add(pricing)
