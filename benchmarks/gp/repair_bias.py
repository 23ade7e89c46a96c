"""What the repair for cells favours, with each preference replaced by a uniform draw."""

import contextlib
import statistics
from unittest import mock

from bpevo.experiments.batch.significance import rank_test
from bpevo.experiments.config_files import find_config, overridden
from bpevo.experiments.running import make_evolution
from bpevo.subjects.game_task import GameConfig
from gp.cells import repair
from gp.cells.grammar import Builder
from gp.plugins import Plugins
from players import Step, Term

SEEDS, CANDIDATES = range(1, 11), 40_000


def any_waits(marks: tuple[Term, ...], builder: Builder) -> list[Step]:
    """Each step waits for one of the non-empty sets of the marks, all equally likely."""
    sets = [builder.random.randrange(1, 2 ** len(marks)) for _ in marks]
    return [Step(wait=tuple(m for n, m in enumerate(marks) if bits >> n & 1)) for bits in sets]


ANY_CELL, ANY_COUNT = {"EMPTY_CHANCE": 1.0}, {"CELL_COUNTS": (1, 2, 3, 4)}
# Only a grammar without conditions waits. The first variant of each is the one to compare with.
STUDIES = {
    True: {
        "as it is": {},
        "any cell": ANY_CELL,
        "any count": ANY_COUNT,
        "both": ANY_CELL | ANY_COUNT,
    },
    False: {"no conditions": {}, "no conditions, any waits": {"waits_for": any_waits}},
}


def candidates_to_a_proof(seed: int, conditions: bool) -> int:
    """Return the limit if there was none by then."""
    keys = {"seed": seed, "grammar.conditions": conditions}
    config = overridden(find_config("cells"), keys, {}).validate(GameConfig)
    evolution = make_evolution(config, Plugins())
    while evolution.candidates < CANDIDATES:
        evolution.step()
        if evolution.champion.score.optimal:
            return min(evolution.candidates, CANDIDATES)
    return CANDIDATES


for conditions, variants in STUDIES.items():
    usual: list[int] = []
    for label, changes in variants.items():
        with mock.patch.multiple(repair, **changes) if changes else contextlib.nullcontext():
            found = [candidates_to_a_proof(seed, conditions) for seed in SEEDS]
        usual = usual or found
        low, median, high = statistics.quantiles(found, method="inclusive")
        print(
            f"{label}: {sum(count < CANDIDATES for count in found)} of {len(found)} optimal; "
            f"candidates {median:,.0f} ({low:,.0f} to {high:,.0f}); "
            f"Mann-Whitney p = {rank_test(usual, found)['p_value']:.2g}",
            flush=True,
        )
