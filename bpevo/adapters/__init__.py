"""An agent as a player in other libraries. Importing this loads none of them."""

from bpevo.adapters.openspiel import openspiel_bot
from bpevo.adapters.pettingzoo import PettingZooPolicy

__all__ = ["PettingZooPolicy", "openspiel_bot"]
