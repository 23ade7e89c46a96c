"""Fails on a late read: the b-threads share text that they find in `globals()`."""

import io

from bp import Event, Program, sync

PAGE = io.StringIO()


def find(name):
    return globals()[name.upper()]


def reader():
    yield sync(request=Event("read"))
    assert not find("page").getvalue()


def writer():
    yield sync(request=Event("prepare"))
    yield sync(request=Event("write"))
    find("page").write("a")


program = Program()
program.add(reader)
program.add(writer)
