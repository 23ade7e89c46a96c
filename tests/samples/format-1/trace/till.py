import enum
from dataclasses import dataclass

from bp import Event, Program, choose, named, sync


class Coin(enum.Enum):
    SMALL = 1
    LARGE = 2


@dataclass(frozen=True)
class Order:
    item: str
    coins: tuple


def customer():
    coin = yield choose(list(Coin))
    yield sync(request=Event("order", Order("tea", (coin,))))
    yield sync(request=Event("pay", {"tip": 0.5, "tags": {"a", "b"}, (1, 2): b"\xff"}))
    while coin is Coin.LARGE:
        yield sync(request=[Event("wait", float("inf")), Event("leave")], hot=True)


def door():
    yield sync(block=named("leave"))


program = Program()
program.add(customer)
program.add(door)
