"""What Windows lacks is taken away here; no test has run on Windows itself."""

import contextlib
import os
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

from games import Move, Position, load_game
from players.outside import Connection, LineProcess, OutsidePlayer, outside_player, with_timeout

GAME = load_game("tic-tac-toe")


@pytest.mark.parametrize(
    ("system", "text", "words"),
    [
        ("win32", r"C:\bots\new.exe \\server\x #1", (r"C:\bots\new.exe", r"\\server\x", "#1")),
        ("win32", r'''"C:\O'Neil's bots\" 'a b' ""''', ("C:\\O'Neil's bots\\", "a b", "")),
        ("darwin", r'my\ bot "a \"b\"" #1', ("my bot", 'a "b"', "#1")),
    ],
)
def test_a_command_is_split_as_on_its_system(monkeypatch, system, text, words):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", system)
        player = outside_player(f"exec:{text}", GAME)
    assert player.command == words


def python(code):
    return (sys.executable, "-S", "-u", "-c", code)


def test_an_answer_as_windows_writes_it(monkeypatch):
    monkeypatch.delattr(os, "set_blocking", raising=False)
    code = r"import sys; input(); sys.stdout.buffer.write(b'\xef\xbb\xbfO5\r\n')"
    [player] = with_timeout([OutsidePlayer("bot", GAME, python(code))], np.float32(30))
    with contextlib.closing(Connection(player)) as connection:
        assert connection.ask(Position(GAME, "O"), []) == Move("O", 5)


def test_a_question_longer_than_the_pipe_arrives_whole():
    process = LineProcess(python("print(len(input()))"))
    assert int(process.ask(b"x" * 2**20 + b"\n", 30)) == 2**20
    assert process.ask(b"again\n", 30) == b""
    process.close(30)


def test_a_program_that_never_reads_runs_out_of_time():
    process = LineProcess(python("import time; print(1); time.sleep(60)"))
    with pytest.raises(TimeoutError):
        process.ask(b"x" * 2**20 + b"\n", 0.1)
    process.close(0)


def test_a_program_may_finish_when_its_input_closes():
    process = LineProcess(python("import sys; sys.stdin.read(); open('finished', 'w').close()"))
    process.close(30)
    assert Path("finished").exists()


def test_a_wrapper_is_ended_with_its_program_without_process_groups(monkeypatch):
    monkeypatch.setattr(os, "killpg", lambda *_: None, raising=False)
    inner = python("import os, time; input(); print(os.getpid()); time.sleep(60)")
    process = LineProcess(python(f"import subprocess; subprocess.run({inner!r})"))
    program = psutil.Process(int(process.ask(b"\n", 30)))
    process.close(0)
    with contextlib.suppress(psutil.NoSuchProcess):
        # Where nothing collects orphans, an ended one stays listed.
        for _ in range(500):
            if program.status() == psutil.STATUS_ZOMBIE:
                return
            psutil.wait_procs([program], 0.02)
        program.kill()
        pytest.fail("the wrapped program is still running")
