"""The commands as Python functions. Importing them also lets their results print themselves."""

from bpevo.api.claims import NotProven
from bpevo.api.evolving import evolve, train
from bpevo.api.judging import compare, explain, faultless_paths, verify
from bpevo.api.reporting import report
from bpevo.api.using import agent, export, load_run
from bpevo.experiments.comparison import Comparison
from bpevo.experiments.results import Run
from bpevo.experiments.summary import Batch
from bpevo.experiments.training import Training
from bpevo.plants.judging import ControllerComparison, ControllerExplanation
from bpevo.report.html.pages import fragment
from bpevo.report.terminal.results import as_text
from bpfiles import InputError, LimitReached, renderers
from players import Player
from verification import Agent, BothSeats, ControllerVerdict, Explanation, Verification

__all__ = [
    "Agent",
    "Batch",
    "BothSeats",
    "Comparison",
    "ControllerComparison",
    "ControllerExplanation",
    "ControllerVerdict",
    "Explanation",
    "InputError",
    "LimitReached",
    "NotProven",
    "Player",
    "Run",
    "Training",
    "Verification",
    "agent",
    "compare",
    "evolve",
    "explain",
    "export",
    "faultless_paths",
    "load_run",
    "report",
    "train",
    "verify",
]

renderers.update(text=as_text, html=fragment)
