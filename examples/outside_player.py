"""A player in a process of its own. It needs nothing from bpevo, and could be in any language.

bpevo verify "exec:python examples/outside_player.py"
"""

import json
import sys

FAVOURITES = ["O5", "O1", "O3", "O7", "O9"]

for line in sys.stdin:
    legal = json.loads(line)["legal"]
    print(next((move for move in FAVOURITES if move in legal), legal[0]), flush=True)
