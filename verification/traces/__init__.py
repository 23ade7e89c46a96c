"""Traces as files, their replay, and the runs of a program."""

from verification.traces.files import SavedTrace, load_trace, save_trace, trace_json
from verification.traces.replaying import Replay, replay_trace
from verification.traces.runs import Runs, Unbounded, runs_of

__all__ = [
    "Replay",
    "Runs",
    "SavedTrace",
    "Unbounded",
    "load_trace",
    "replay_trace",
    "runs_of",
    "save_trace",
    "trace_json",
]
