"""The commands as Python functions. Importing them also lets their results print themselves."""

from bpevo.api.evolving import evolve, train
from bpevo.api.judging import agent, compare, explain, export, faultless_paths, verify
from bpevo.api.reporting import load_run, report
from bpevo.experiments.batch.summary import Batch
from bpevo.experiments.results import Run
from bpevo.experiments.training import Training
from bpevo.reports.results import as_text, fragment
from bpevo.subjects.family import EachGame
from bpevo.subjects.game import Comparison
from bpevo.subjects.plant import ControllerComparison, ControllerExplanation
from bpevo.subjects.subject import NotProven
from bpfiles.budget import LimitReached
from bpfiles.display import renderers
from bpfiles.errors import InputError
from players.player import Player
from verification.explain.explanation import Explanation
from verification.plants.verdict import ControllerVerdict
from verification.play.agent import Agent
from verification.play.figures import BothSeats, Verification

__all__ = [
    "Agent",
    "Batch",
    "BothSeats",
    "Comparison",
    "ControllerComparison",
    "ControllerExplanation",
    "ControllerVerdict",
    "EachGame",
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
