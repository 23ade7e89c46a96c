"""Printing and logging are fine wherever the text goes, but a program may not read it back."""

import contextlib
import functools
import io
import logging
import logging.handlers
import pprint
import queue
import sys
import time
import types
from pathlib import Path
from unittest import mock

import pytest
from rich.console import Console
from rich.file_proxy import FileProxy
from rich.logging import RichHandler

from bp import Event, Program, sync
from verification import check

log = logging.getLogger("talkative")
LINES = []
WRITES = 0


class Tee:
    def __init__(self):
        self.parts, self.inner, self.size = [], io.StringIO(), 0

    def write(self, text):
        global WRITES
        WRITES += 1
        LINES.append(text)
        self.parts.append((time.time(), text))
        self.size += self.inner.write(text)

    def flush(self):
        pass

    def so_far(self):
        return self.parts


def timed(method):
    @functools.wraps(method)
    def wrapper(*arguments):
        return method(*arguments, time.time())

    return wrapper


class Decorated(io.TextIOBase):
    @timed
    def write(self, text, now):
        self.last = now


class Proxy:
    def __init__(self, inner):
        self.inner = inner

    def __getattr__(self, name):
        return getattr(self.inner, name)


class Keeper(logging.Handler):
    def __init__(self):
        super().__init__()
        self.records = []

    def emit(self, record):
        self.records.append(record.msg)
        LINES.append(record.msg)

    def so_far(self):
        return self.records


def talker():
    for number in range(2):
        yield sync(request=Event("hello", number))
        print("hello", number, flush=True)
        print("hello", file=sys.stderr)
        sys.stdout.write("hello\n")
        pprint.pprint([number])
        log.warning("hello %d", number)


def program_of(*functions):
    program = Program()
    for function in functions:
        program.add(function)
    return program


@contextlib.contextmanager
def handled_by(handler):
    log.addHandler(handler)
    try:
        yield handler
    finally:
        log.removeHandler(handler)
        handler.close()


STREAMS = {
    "text": io.StringIO,
    "bytes": lambda: io.TextIOWrapper(io.BytesIO(), write_through=True),
    "rich": lambda: FileProxy(Console(file=io.StringIO()), io.StringIO()),
    "own": Tee,
    "decorated": Decorated,
    "proxy": lambda: Proxy(Tee()),
    "lambda": lambda: types.SimpleNamespace(write=lambda text: time.time(), flush=lambda: None),
    "mock": mock.MagicMock,
}


@pytest.mark.parametrize("kind", STREAMS)
def test_printing_is_fine_with_any_stream(kind):
    with contextlib.redirect_stdout(STREAMS[kind]()), contextlib.redirect_stderr(STREAMS[kind]()):
        result = check(program_of(talker))
    assert (result.verdict, result.reason) == ("holds", None)
    assert "only on its own variables" in result.rests_on[1]


def test_printing_is_fine_under_pytests_capture(capsys, caplog):
    assert check(program_of(talker)).verdict == "holds"
    assert "hello 1" in capsys.readouterr().out
    assert "hello 1" in caplog.text


HANDLERS = {
    "rich": lambda: RichHandler(console=Console(file=io.StringIO())),
    "own": Keeper,
    "queue": lambda: logging.handlers.QueueHandler(queue.Queue()),
    "rotating": lambda: logging.handlers.RotatingFileHandler("log", maxBytes=9, backupCount=1),
}


@pytest.mark.parametrize("kind", HANDLERS)
def test_logging_is_fine_with_any_handler(kind):
    with handled_by(HANDLERS[kind]()):
        assert check(program_of(talker)).verdict == "holds"


def test_how_the_output_uses_sets_and_hashes_is_not_the_programs_affair():
    known = {"a", "b"}

    def member():
        yield sync(request=Event("known", "a" in known))
        print("hello")
        log.warning("hello")

    stream = types.SimpleNamespace(write=lambda text: [*{text, "other"}], flush=bool)
    with handled_by(HANDLERS["rich"]()), contextlib.redirect_stdout(stream):
        result = check(program_of(member))
    assert (result.verdict, result.reason) == ("holds", None)


def test_the_audit_adds_nothing_to_a_log():
    with handled_by(logging.FileHandler("log")), handled_by(Keeper()) as keeper:
        assert check(program_of(talker))
    assert len(Path("log").read_text().splitlines()) == len(keeper.records) > 0


def racing(write, read):
    """Return a program that fails if `write` comes before `read`, which the search tries last."""

    def reader():
        yield sync(request=Event("read"))
        assert not read()

    def writer():
        yield sync(request=Event("write"))
        write()

    return program_of(reader, writer)


READINGS = {
    "getvalue": (io.StringIO, lambda: sys.stdout.getvalue()),
    "tell": (io.StringIO, lambda: sys.stdout.tell()),
    "buffer": (STREAMS["bytes"], lambda: sys.stdout.buffer.getvalue()),
    "list": (Tee, lambda: sys.stdout.parts),
    "number": (Tee, lambda: sys.stdout.size),
    "method": (Tee, lambda: sys.stdout.so_far()),
    "inner": (Tee, lambda: sys.stdout.inner.getvalue()),
    "global list": (Tee, lambda: LINES),
    "global number": (Tee, lambda: WRITES),
    "proxy": (lambda: Proxy(io.StringIO()), lambda: sys.stdout.getvalue()),
    "proxy's list": (STREAMS["proxy"], lambda: sys.stdout.parts),
}


@pytest.fixture(autouse=True)
def _nothing_written(monkeypatch):
    monkeypatch.setitem(globals(), "LINES", [])
    monkeypatch.setitem(globals(), "WRITES", 0)


@pytest.mark.parametrize("way", READINGS)
def test_a_program_that_reads_what_it_printed_is_refused(way):
    stream, read = READINGS[way]
    with contextlib.redirect_stdout(stream()):
        result = check(racing(lambda: print("x"), read))
    assert result.verdict == "incomplete"
    assert "can read its own output back" in result.reason


@pytest.mark.parametrize(
    ("make", "read"),
    [
        (Keeper, lambda: log.handlers[0].records),
        (Keeper, lambda: log.handlers[0].so_far()),
        (Keeper, lambda: LINES),
        (lambda: logging.StreamHandler(io.StringIO()), lambda: log.handlers[0].stream.getvalue()),
        (lambda: logging.handlers.BufferingHandler(99), lambda: log.handlers[0].buffer),
    ],
)
def test_a_program_that_reads_what_it_logged_is_refused(make, read):
    with handled_by(make()):
        result = check(racing(lambda: log.warning("x"), read))
    assert result.verdict == "incomplete"
    assert "can read its own output back" in result.reason


def test_a_program_that_reads_pytests_capture_is_refused(capsys, caplog):
    for read in (lambda: capsys.readouterr().out, lambda: caplog.records):
        result = check(racing(lambda: (print("x"), log.warning("x")), read))
        assert result.verdict == "incomplete"


def test_output_may_be_captured_within_a_step_but_not_across_a_yield():
    def captured():
        with contextlib.redirect_stdout(io.StringIO()) as stream:
            print("x")
        return stream.getvalue()

    def within():
        yield sync(request=Event("text", captured()))

    def brief():
        yield sync(request=Event("write"))
        print("x")

    def across():
        with contextlib.redirect_stdout(io.StringIO()) as stream:
            yield sync(request=Event("read"))
        assert not stream.getvalue()

    assert check(program_of(within)).verdict == "holds"
    with contextlib.redirect_stdout(sys.stdout):
        result = check(program_of(across, brief))
    assert "leaves the output redirected" in result.reason
