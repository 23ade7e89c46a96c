"""Pays in after a six-digit code; fails on a stale cached balance, in one run of two million."""

import functools

from bp import Event, Program, choose, sync


class Account:
    total = 10

    @functools.cache  # noqa: B019
    def balance(self):
        return self.total


def customer():
    for digit in (3, 1, 4, 1, 5, 9):
        if (yield sync(request=[Event("key", key) for key in range(10)])).data != digit:
            return
    account = Account()
    if (yield choose(["hurry", "look"])) == "look":
        yield sync(request=Event("show", account.balance()))
    yield sync(request=Event("pay in", 5))
    account.total += 5
    assert account.balance() == 15, "stale balance"


program = Program()
program.add(customer)
