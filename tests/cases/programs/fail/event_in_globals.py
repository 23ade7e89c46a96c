"""Fails on a late read: the b-threads share an event that they find in `globals()`."""

import threading

from bp import Event, Program, sync

DONE = threading.Event()


def find(name):
    return globals()[name.upper()]


def reader():
    yield sync(request=Event("read"))
    assert not find("done").is_set()


def writer():
    yield sync(request=Event("prepare"))
    yield sync(request=Event("write"))
    find("done").set()


program = Program()
program.add(reader)
program.add(writer)
