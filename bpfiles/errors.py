"""`InputError`, in which all bad input ends, and the helpers that word its messages."""

from __future__ import annotations

import difflib
from collections.abc import Iterable

Location = tuple[str | int, ...]
"""The keys and indexes that lead to a value in a document."""


class InputError(ValueError):
    """A file, name or option is wrong, or a file cannot be written. The message is for the user."""


class InvalidValue(InputError):
    """An input error whose file and line are not known yet, only its place in the data."""

    def __init__(self, message: str, *location: str | int) -> None:
        super().__init__(message)
        self.location: Location = location


def quoted(value: object) -> str:
    """Show a user's value in a message: short, and with control characters escaped."""
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def counted(count: float, noun: str) -> str:
    """Return `1 state` or `1,200 states`."""
    ending = "" if count == 1 else "s"
    return f"{count:,} {noun}{ending}"


def listed(items: Iterable[str], conjunction: str = "and") -> str:
    """Return the items as they are listed in a sentence.

    >>> listed(["a", "b", "c"]), listed(["a"], "or"), listed([])
    ('a, b and c', 'a', '')
    """
    words = list(items)
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}"


def described(error: BaseException) -> str:
    """Return an exception's kind and text, even if its own `__str__` is faulty."""
    try:
        return f"{type(error).__name__}: {error}".removesuffix(": ")
    except Exception:
        return type(error).__name__


def system_cause(error: Exception) -> str:
    """Return why the system refused a file, as in `permission denied`."""
    return str(getattr(error, "strerror", None) or error).lower()


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Return the message for a name that is not among `known`."""
    options = list(known)
    spellings = {option.lower(): option for option in options}
    close = [spellings[n] for n in difflib.get_close_matches(name[:100].lower(), spellings, n=1)]
    advice = f"did you mean {close[0]!r}?" if close else f"choose from: {', '.join(options)}"
    return f"unknown {what} {quoted(name)}; {advice if options else 'there are none'}"
