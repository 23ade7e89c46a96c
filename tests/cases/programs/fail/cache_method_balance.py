"""Pays into an account; fails, as an earlier look at the cached balance makes it stale."""

import functools

from bp import Event, Program, choose, sync


class Account:
    def __init__(self):
        self.entries = [10]

    @functools.cache  # noqa: B019
    def balance(self):
        return sum(self.entries)


def customer():
    account = Account()
    if (yield choose(["hurry", "look"])) == "look":
        yield sync(request=Event("show", account.balance()))
    yield sync(request=Event("pay in", 5))
    account.entries.append(5)
    assert account.balance() == 15, "stale balance"


program = Program()
program.add(customer)
