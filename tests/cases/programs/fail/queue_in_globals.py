"""Fails on a late read: the b-threads share a queue that they find in `globals()`."""

import queue

from bp import Event, Program, sync

INBOX = queue.SimpleQueue()


def find(name):
    return globals()[name.upper()]


def reader():
    yield sync(request=Event("read"))
    assert find("inbox").empty()


def writer():
    yield sync(request=Event("prepare"))
    yield sync(request=Event("write"))
    find("inbox").put(1)


program = Program()
program.add(reader)
program.add(writer)
