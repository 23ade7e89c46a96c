"""Every class in C that the standard library has loaded is known whole, or is opaque.

The classes are discovered, and their instances are made by trying arguments. What an instance
shows, through any attribute or as an iterator, must be decided by its fingerprint.
"""

import _random
import array
import collections
import contextlib
import datetime
import functools
import itertools
import operator
import re
import sys
import threading
import time
import types
import weakref

import pytest

from verification.checker.identity import anatomy, frames
from verification.checker.identity.copying import Copier, Uncopyable
from verification.checker.identity.fingerprint import Surroundings, fingerprint
from verification.checker.identity.kinds import Opaque, attributes_of
from verification.checker.identity.libraries import is_native

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

AROUND = Surroundings()
DESCRIPTORS = (types.MemberDescriptorType, types.GetSetDescriptorType)
# A program that names a traceback is not cached at all, and the others only describe the class.
NOT_STATE = {"__traceback__", "__class__", "__dict__", "__weakref__", "__globals__", "__builtins__"}
ARGUMENTS = [
    lambda: 1,
    lambda: 2,
    lambda: "d",
    lambda: [1, 1, 2],
    lambda: [(1, 2), (2, 1), (0, 0)],
    lambda: bool,
    lambda: max,
]
CONTAINERS = [
    lambda: [1, 1, 2],
    lambda: (1, 1, 2),
    lambda: "aab",
    lambda: "ééa",
    lambda: b"aab",
    lambda: bytearray(b"aab"),
    lambda: range(3),
    lambda: range(2**70, 2**70 + 3),
    lambda: {1, 2, 3},
    lambda: array.array("i", [1, 1, 2]),
    lambda: collections.deque([1, 1, 2]),
    lambda: re.match("(a)(b)?", "a"),
    *[
        lambda kind=kind, view=view: getattr(kind(a=1, b=1, c=2), view)()
        for kind in (dict, collections.OrderedDict)
        for view in ("keys", "values", "items")
    ],
]


class Indexed:
    def __getitem__(self, index):
        return (1, 1, 2)[index]


def closure():
    held = 1
    return lambda number=1, *, other=2: held


UNUSUAL = [
    lambda: iter(Indexed()),
    lambda: iter([3, 2, 1].pop, 3),
    lambda: itertools.tee([1, 1, 2])[0],
    lambda: next(itertools.groupby([1, 1, 2]))[1],
    lambda: vars(itertools)["_tee_dataobject"](iter([2]), [1], None),
    lambda: itertools.zip_longest([1], [1, 1, 2], fillvalue=0),
    lambda: (number for number in (1, 1, 2)),
    lambda: types.MappingProxyType({"a": 1}),
    lambda: datetime.timezone(datetime.timedelta(hours=1)),
    lambda: datetime.timezone(datetime.timedelta(hours=1), "winter"),
    *[lambda fold=fold: datetime.time(1, fold=fold) for fold in (0, 1)],
    *[lambda zone=zone: time.struct_time((*range(9), zone, 0)) for zone in "ab"],
    lambda: ExceptionGroup("both", [ValueError(1)]),
    lambda: UnicodeDecodeError("ascii", b"ab", 0, 1, "bad"),
    lambda: closure(),
    lambda: closure().__closure__[0],
    lambda: [].append,
    lambda: [].__len__,
    lambda: re.compile("a"),
    lambda: re.compile("a").match,
    lambda: weakref.ref(Indexed),
    lambda: int | None,
    lambda: threading.Lock(),
]


def standard_classes():
    found, pending = {}, [object]
    while pending:
        kind = pending.pop()
        if kind not in found:
            found[kind] = None
            pending += type.__subclasses__(kind)
    names = sys.stdlib_module_names
    return [kind for kind in found if is_native(kind) and str(kind.__module__) in names]


def has_reader(kind):
    """Only these are called with made-up arguments: others might open a file or a socket."""
    if kind in anatomy._EXACT or kind in anatomy._NATIVE:
        return kind.__module__ != "zoneinfo"
    if kind is MemoryError:  # Python hands out used ones again, with a field left as it was.
        return False
    with contextlib.suppress(Opaque):
        return bool(anatomy._other_native(kind))
    return False


def works(maker):
    try:
        maker()
    except Exception:
        return False
    return True


def construct(kind, arguments):
    return kind(*[argument() for argument in arguments])


def advanced(maker, steps):
    iterator = maker()
    for _ in range(steps):
        next(iterator, None)
    return iterator


@functools.cache
def makers_by_class():
    makers = [*UNUSUAL, *CONTAINERS]
    for container, loop in itertools.product(CONTAINERS, (iter, reversed)):
        makers.append(lambda container=container, loop=loop: loop(container()))
    for kind in filter(has_reader, standard_classes()):
        pool = ARGUMENTS[:2] if issubclass(kind, BaseException) else ARGUMENTS
        for count in range(1 if kind is _random.Random else 0, 4):  # It needs a seed to repeat.
            calls = itertools.product(pool, repeat=count)
            working = filter(works, [functools.partial(construct, kind, call) for call in calls])
            makers += itertools.islice(working, 6)
    found = collections.defaultdict(list)
    for maker in filter(works, makers):
        kind = type(maker())
        found[kind].append(maker)
        if hasattr(kind, "__next__"):
            later = [functools.partial(advanced, maker, steps) for steps in range(1, 5)]
            found[kind] += filter(works, later)
    return found


def key_of(value):
    return fingerprint(value, AROUND).key


def descriptors_of(kind):
    members = {name: m for base in kind.__mro__[::-1] for name, m in vars(base).items()}
    return [n for n, m in members.items() if isinstance(m, DESCRIPTORS) and n not in NOT_STATE]


def outcome(action, *arguments):
    try:
        return re.sub(r"0x\w+", "", repr(action(*arguments)))
    except Exception as error:
        return type(error).__name__


def shown_by(value):
    """Return all that can be seen of a value. An iterator is used up by this."""
    shown = [outcome(getattr, value, name) for name in descriptors_of(type(value))]
    if hasattr(value, "__next__"):
        shown += [outcome(next, value) for _ in range(12)]
    return [outcome(repr, value), *shown]


def test_every_class_with_a_reader_has_samples_that_it_reads():
    made = makers_by_class()
    is_open_ended = (BaseException, tuple)  # Some of these cannot be made from Python.
    wanted = [k for k in standard_classes() if has_reader(k) and not issubclass(k, is_open_ended)]
    assert len(wanted) > 90
    assert [kind for kind in wanted if kind not in made] == []
    for makers in made.values():
        for maker in makers:
            assert key_of(maker()) == key_of(maker()), maker()


def test_no_reader_leaves_out_what_the_garbage_collector_finds():
    """A search makes this comparison only for objects with attributes, to save time."""
    for kind in makers_by_class().keys() & anatomy._NATIVE.keys():
        for maker in makers_by_class()[kind]:
            value = maker()
            assert anatomy._instance(value).tag == anatomy.dissect(value).tag


def test_values_with_one_fingerprint_show_the_same():
    for kind, makers in makers_by_class().items():
        shown = {}
        for value in [maker() for maker in makers]:
            key, seen = key_of(value), shown_by(value)
            assert shown.setdefault(key, seen) == seen, kind


def test_whatever_can_be_assigned_changes_the_fingerprint():
    assigned = 0
    for kind, makers in makers_by_class().items():
        for name in [*descriptors_of(kind), "attribute"]:
            for new in (7, "new", True, (7,), {"new": 7}, KeyError(7)):
                value = makers[-1]()
                before, shown = key_of(value), outcome(getattr, value, name)
                can_assign = works(functools.partial(setattr, value, name, new))
                if can_assign and outcome(getattr, value, name) != shown:
                    assigned += 1
                    with contextlib.suppress(Opaque):
                        assert key_of(value) != before, (kind, name)
    assert assigned > 1000


@pytest.mark.parametrize("members", [{}, {"__slots__": ("extra",)}])
def test_a_subclass_cannot_hide_its_state(members):
    def lie(*_):
        return iter(())

    lies = dict.fromkeys(["__reduce__", "__reduce_ex__", "__repr__", "items", "tobytes"], lie)
    tried = 0
    for kind, makers in makers_by_class().items():
        if not works(functools.partial(type, "Heir", (kind,), members)):
            continue
        heir, keys = type("Heir", (kind,), members | lies | {"__iter__": lie}), {}
        for maker in makers:
            if getattr(maker, "func", None) is construct:
                with contextlib.suppress(Opaque, TypeError, AttributeError):
                    value = construct(heir, maker.args[1])
                    base = key_of(maker())
                    assert keys.setdefault(key := key_of(value), base) == base, kind
                    value.extra = 1
                    assert key_of(value) != key, kind
                    tried += 1
    assert tried > 500


@pytest.mark.skipif(not frames.can_copy(), reason="b-threads are replayed on this Python")
def test_a_copy_that_is_accepted_shows_the_same_and_leaves_the_original_alone():
    accepted = 0
    for kind, makers in makers_by_class().items():
        for maker in makers:
            value = maker()
            found = fingerprint(value, AROUND)
            copier = Copier(found, found.private, AROUND.shared)
            with contextlib.suppress(Uncopyable):
                made = copier(value)
                if copier.is_certain or key_of(made) == found.key:
                    accepted += 1
                    assert shown_by(made) == shown_by(maker()), kind
            assert key_of(value) == found.key, kind
    assert accepted > 1000


def test_a_reader_that_misses_a_part_makes_the_value_opaque(monkeypatch):
    forgetful = anatomy._fields(functools.partial, "func", "keywords")
    monkeypatch.setitem(anatomy._NATIVE, functools.partial, forgetful)
    with pytest.raises(Opaque, match=r"functools\.partial"):
        key_of(functools.partial(operator.add, 1))


class Secretive:
    __dict__ = property(lambda self: {})


def test_a_class_cannot_hide_its_attributes():
    value = Secretive()
    value.secret = 1
    assert attributes_of(value) == {"secret": 1}
    assert key_of(value) != key_of(Secretive())
