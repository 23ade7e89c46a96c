"""Running tests while one function is broken, in a forked process. No file is changed."""

import ast
import functools
import importlib
import inspect
import multiprocessing
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

import pytest
from numba.extending import is_jitted

TESTS = Path(__file__).resolve().parents[2] / "tests"
Edit = str | tuple[str, str]
"""A statement to run first, or a text and its replacement, both as `ast.unparse` spells them."""
_SECONDS = 180
_SLIPS = (NameError, ImportError, AttributeError, TypeError)
"""Raised by a broken function itself, these show that the break is out of date."""


class Break(NamedTuple):
    """`target` is `module:function`. `tests` are the beginnings of ids, from the folder `tests`."""

    name: str
    target: str
    edit: Edit
    tests: tuple[str, ...]


class Breaks(list[Break]):
    """A list of breaks, which is filled one function at a time."""

    def add(self, subject: str, target: str, tests: str, edits: dict[str, Edit]) -> None:
        """List breaks of one function. `tests` is a file, and then the beginnings of its tests."""
        file, *names = tests.split()
        ids = tuple(f"{file}::test_{name}" for name in names) or (file,)
        self.extend(Break(f"{subject}: {name}", target, edit, ids) for name, edit in edits.items())


def misfits(breaks: Sequence[Break]) -> Iterator[str]:
    """Describe each break whose function, text or tests are no longer there."""
    for fault in breaks:
        try:
            broken_code(fault)
        except (ValueError, SyntaxError, ImportError) as error:
            yield f"Cannot apply {fault.name!r} to {fault.target}: {error}"
    for test in dict.fromkeys(test for fault in breaks for test in fault.tests):
        file, _, name = test.partition("::")
        if not (TESTS / file).exists() or f"def {name}" not in (TESTS / file).read_text():
            yield f"There is no test {test}"


def broken_code(fault: Break) -> tuple[Any, CodeType]:
    """Return the function, and code to put inside it, which reaches every name that it has."""
    module_name, _, path = fault.target.partition(":")
    module = importlib.import_module(module_name)
    tree = ast.parse(inspect.getsource(module))
    node: Any = tree
    for name in path.split("."):
        node = next((part for part in node.body if getattr(part, "name", None) == name), None)
        if node is None:
            raise ValueError(f"there is no {name}")
    if isinstance(fault.edit, str):
        node.body[:0] = ast.parse(fault.edit).body
    else:
        text, (old, new) = ast.unparse(node), fault.edit
        if text.count(old) != 1:
            raise ValueError(f"{old!r} occurs {text.count(old)} times")
        node.body = ast.parse(text.replace(old, new)).body[0].body
    whole = compile(tree, module.__file__, "exec")
    [code] = [code for code in _nested(whole) if code.co_qualname == path]
    found = functools.reduce(inspect.getattr_static, path.split("."), module)
    return inspect.unwrap(getattr(found, "fget", None) or getattr(found, "func", found)), code


def _nested(code: CodeType) -> Iterator[CodeType]:
    for part in code.co_consts:
        if isinstance(part, CodeType):
            yield part
            yield from _nested(part)


def _interpret(target: str) -> None:
    """If a function is compiled, let Python run all of its module, so that an edit takes effect.

    Compiling the edit instead would leave broken machine code in Numba's cache.
    """
    if _is_compiled(target):
        names = vars(sys.modules[target.partition(":")[0]])
        names.update({name: value.py_func for name, value in names.items() if is_jitted(value)})


def _is_compiled(target: str) -> bool:
    module_name, _, path = target.partition(":")
    return is_jitted(getattr(sys.modules[module_name], path, None))


class _Outcome(NamedTuple):
    """The first test that failed, if any. A slip is a failure that proves nothing."""

    failure: str | None = None
    is_slip: bool = False


class Trial:
    """A pytest plug-in. Tests are collected once, and each break gets a fork of that process."""

    def __init__(self, breaks: Sequence[Break]) -> None:
        self.survivors: list[str] = []
        self.undecided: list[str] = []
        self._patches = {fault: broken_code(fault) for fault in breaks}
        self._outcome = _Outcome()
        self._controls: dict[tuple[str, str], _Outcome] = {}

    def run(self) -> int:
        """Print what notices each break, and return pytest's status."""
        tests = [test for fault in self._patches for test in fault.tests]
        files = dict.fromkeys(str(TESTS / test.partition("::")[0]) for test in tests)
        with tempfile.TemporaryDirectory() as folder:
            options = ["-qq", "--tb=line", "--capture=sys", f"--basetemp={folder}/tests"]
            return pytest.main([*files, *options, "-p", "no:cacheprovider"], [self])

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if session.testsfailed:
            pytest.exit("the tests cannot be collected", 2)
        for fault in self._patches:
            failure, is_slip = self._try(session, fault)
            if is_slip:
                self.undecided.append(fault.name)
                failure = f"UNDECIDED: {failure}"
            elif not failure:
                self.survivors.append(fault.name)
            print(f"{fault.name:<66} {failure or 'SURVIVES'}", flush=True)
        return True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo) -> Any:
        report = yield
        if report.failed and not self._outcome.failure:
            error = call.excinfo
            is_slip = error.errisinstance(_SLIPS) and self._is_raised_by_a_break(error)
            self._outcome = _Outcome(f"{item.originalname} ({error.typename})", is_slip)
        return report

    def _is_raised_by_a_break(self, error: pytest.ExceptionInfo[BaseException]) -> bool:
        innermost = error.traceback[-1].frame.code.raw
        return any(innermost is code for _, code in self._patches.values())

    def _try(self, session: pytest.Session, fault: Break) -> _Outcome:
        """Run a break's tests with it, once they have passed without it."""
        interpreted = fault.target.partition(":")[0] if _is_compiled(fault.target) else ""
        for test in fault.tests:
            if (test, interpreted) not in self._controls:
                outcome = self._in_a_fork(_chosen(session, [test]), fault, is_broken=False)
                self._controls[test, interpreted] = outcome
            if failure := self._controls[test, interpreted].failure:
                return _Outcome(f"{failure} with nothing broken", is_slip=True)
        return self._in_a_fork(_chosen(session, fault.tests), fault, is_broken=True)

    def _in_a_fork(self, items: list[pytest.Item], fault: Break, is_broken: bool) -> _Outcome:
        reader, writer = multiprocessing.Pipe(duplex=False)
        fork = multiprocessing.get_context("fork")
        process = fork.Process(target=self._work, args=(items, fault, is_broken, writer))
        with writer:
            process.start()
        try:
            if reader.poll(_SECONDS):
                return reader.recv()
            return _Outcome(f"no end in {_SECONDS} s", is_slip=True)
        except EOFError:
            return _Outcome("the process died", is_slip=True)
        finally:
            reader.close()
            process.kill()
            process.join()

    def _work(
        self, items: list[pytest.Item], fault: Break, is_broken: bool, writer: Connection
    ) -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        _interpret(fault.target)
        if is_broken:
            function, code = self._patches[fault]
            function.__code__ = code
        for item, following in zip(items, [*items[1:], None], strict=True):
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
            if self._outcome.failure:
                break
        writer.send(self._outcome)


def _chosen(session: pytest.Session, tests: Sequence[str]) -> list[pytest.Item]:
    beginnings = tuple(f"{TESTS.name}/{test}" for test in tests)
    return [item for item in session.items if item.nodeid.startswith(beginnings)]
