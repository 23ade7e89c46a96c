"""Fails on a late read: the b-threads share a module that they find in `sys.modules`."""

import string  # noqa: F401
import sys

from bp import Event, Program, sync


def reader():
    yield sync(request=Event("read"))
    assert sys.modules["STRING".lower()].octdigits


def writer():
    yield sync(request=Event("prepare"))
    yield sync(request=Event("write"))
    setattr(sys.modules["STRING".lower()], "octdigits", "")  # noqa: B010


program = Program()
program.add(reader)
program.add(writer)
