"""Lets five guests come and go, in a set whose order is never used; holds, with 32 states."""

from bp import Event, Program, sync

GUESTS = ("ann", "bob", "cy", "di", "ed")


class Hall:
    def __init__(self):
        self.inside = set()

    def toggle(self, guest):
        if guest in self.inside:
            self.inside.remove(guest)
        else:
            self.inside.add(guest)


def porter():
    hall = Hall()
    while True:
        hall.toggle((yield sync(request=[Event("pass", guest) for guest in GUESTS])).data)


program = Program()
program.add(porter)
