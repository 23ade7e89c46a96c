"""The columns of a plant's table, against the facts that a rule reads in a real run."""

import runpy

from bp.foresight import Scene
from bp.program import recipe_of
from gp.controllers.facts import Memories, context_columns, groups_of
from players.plants.facts import Situation
from verification import Plant
from verification.plants.plant import load_plant


def compared_kinds(plant):
    best = plant.best_controller(max_states=2000)
    if not best.exists or not len(best.decisions.moves):
        return set()
    graph, decisions = best.graph, best.decisions
    memories = Memories(best, groups_of(graph.events), True)
    columns = [*context_columns(best, True), *memories.of_pairs(), *memories.of_lists()]
    for index in range(0, len(decisions.moves), 1 + len(decisions.moves) // 25):
        trace = best.trace_to(int(decisions.states[index]))
        event, now = graph.events[decisions.events[index]], plant.program.replay(trace).context
        after = Scene(recipe_of(plant.program), now._source()).after(event)
        for reading, domain, codes in columns:
            kept = 0
            for past in trace if reading.memory else ():
                kept = reading.updated(kept, past)
            found = reading.of(Situation(now, after, {reading.memory: kept}), event)
            assert found == domain[codes[index]], (str(reading), trace, event)
    return {column.reading.kind for column in columns}


def workshop_plant(shop, seed):
    events = shop["EVENTS"][seed % 4 :][:5]
    return Plant(shop["workshop"](seed, events, may_fail=True), shop["CONTROLLABLE"])


def test_columns_hold_what_rules_read(root, cases):
    shop = runpy.run_path(str(cases / "workshop.py"))
    plants = [workshop_plant(shop, seed) for seed in range(8)]
    plants.append(load_plant(str(root / "examples" / "two_locks.py")))
    kinds = set().union(*map(compared_kinds, plants))
    assert kinds == {"value", "len", "has", "count", "since", "times", "surplus"}
