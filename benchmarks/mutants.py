"""Break each operator, selection method and verdict on purpose, and see that a test fails.

Words on the command line choose the breaks whose names contain any of them. It needs `fork`.
"""

import os
import sys
import tempfile

from breaking import Break, Edit, Trial

import bpevo
from gp import Settings
from gp.evolution import Evolution

BREAKS: list[Break] = []


def add(subject: str, target: str, tests: str, edits: dict[str, Edit]) -> None:
    """List breaks of one function. `tests` is a file, and then the beginnings of its tests."""
    file, *names = tests.split()
    ids = tuple(f"{file}::test_{name}" for name in names) or (file,)
    BREAKS.extend(Break(f"{subject}: {name}", target, edit, ids) for name, edit in edits.items())


# fmt: off
OPERATORS = "gp/test_operators.py"
PROBLEMS = {"cells": "Board", "lines": "Lines", "facts": "Facts", "controllers": "Plant"}
for kind, problem in PROBLEMS.items():
    methods = f"gp.{kind}.problem:{problem}Problem"
    add(f"{kind} random genome", f"{methods}.random_genome", f"{OPERATORS} random_genomes", {
        "always the same": "random = Random(1)"})
    add(f"{kind} crossover", f"{methods}.cross", f"{OPERATORS} a_child", {
        "no-op": "return genome", "a copy of the donor": "return donor"})
    add(f"{kind} mutation", f"{methods}.mutate", f"{OPERATORS} mutation", {
        "no-op": "return genome"})
    add(f"{kind} repair", f"{methods}.repair", f"{OPERATORS} a_repair", {
        "no-op": "return genome", "a mere mutation": "return self.mutate(genome, None, random)"})
    add(f"{kind} simplify", f"{methods}.simplify", f"{OPERATORS} simplifying", {
        "no-op": "return genome"})

CELLS = f"{OPERATORS} mutation_of_cells"
add("boards crossover", "gp.cells.variation:graft", f"{OPERATORS} a_child", {
    "no instance": "if level == 'instance': return context",
    "no thread": "if level == 'thread': return context",
    "no wait": ("pick(given.steps[:-1], random)", "steps[0]"),
    "no last step": ("given.steps[-1]", "steps[-1]")})
add("boards mutation", "gp.cells.variation:mutate", CELLS, {
    "drops no context": ("replaced(contexts, index))", "contexts)"),
    "adds no random context": ("builder.context()", "context"),
    "adds no varied copy": ("roll < 0.48", "True")})
add("boards mutation", "gp.cells.variation:_query", CELLS, {
    "drops no condition": ("replaced(when, below(len(when), random))", "when"),
    "sets no condition": ("kind = pick(builder.condition_kinds, random)", "return context")})
add("boards mutation", "gp.cells.variation:_instance", CELLS, {
    "drops no instance": ("replaced(instances, index))", "instances)"),
    "draws no new cells": ("builder.instance(len(cells))", "cells"),
    "shuffles no cells": ("random.sample(cells, len(cells))", "cells"),
    "changes no single cell": ("*builder.instance(1))", ") and cells"),
    "adds no instance": ("builder.chance(0.35)", "False")})
add("boards mutation", "gp.cells.variation:_thread", CELLS, {
    "drops no thread": ("replaced(threads, index))", "threads)"),
    "toggles no repeat": ("not threads[index].repeat", "threads[index].repeat"),
    "exchanges no thread": ("replaced(threads, index, new)", "threads"),
    "adds no thread": ("added(threads, new, builder.grammar.threads, random)", "threads")})
add("boards mutation", "gp.cells.variation:_step", CELLS, {
    "changes no priority": ("._replace(priority=priority)", ""),
    "drops no wait": ("replaced(steps, below(last, random))", "steps"),
    "adds no wait": ("replaced(steps, index, wait, steps[index])", "steps"),
    "draws no new action": ("builder.action(len(context.slots))", "steps[last]")})
add("boards mutation", "gp.cells.variation:_events", CELLS, {
    "drops no event": ("replaced(terms, below(len(terms), random))", "terms"),
    "exchanges no event": ("roll < 0.6", "False"),
    "adds no event": ("roll < 0.6", "True")})
add("boards repair", "gp.cells.repair:_rule", f"{OPERATORS} a_repair", {
    "too low a priority": ("priority=priority", "priority=1"),
    "any free cell": ("fault.right_moves", "list(position.moves())")})
add("boards repair", "gp.cells.repair:_can_take", f"{OPERATORS} a_repair", {
    "joins no like context": "return False"})
add("boards simplify", "gp.cells.problem:BoardProblem.simplify", f"{OPERATORS} simplifying", {
    "keeps what is worse": "return Player(self.game, genome.contexts[:1])"})

LISTS = f"{OPERATORS} mutation_of_a_list"
add("lines mutation", "gp.lines.variation:mutate", LISTS, {
    "adds no rule": ("roll < 0.08 or ", ""),
    "drops no rule": ("return others", "return rules"),
    "moves no rule": ("near if roll < 0.28 else below(len(rules), random)", "index"),
    "joins no rules": ("roll < 0.44 and others", "False"),
    "drops no term": ("roll < 0.88", "0.62 < roll < 0.88"),
    "adds no term": ("roll < 0.88", "True"),
    "exchanges no term": ("roll > 0.67", "roll > 0.88"),
    "shifts no bound": ("roll > 0.62", "False")})
add("lines repair", "gp.lines.repair:repair", f"{OPERATORS} a_repair a_greedy", {
    "never greedy": ("random.random() < greedy", "False"),
    "always greedy": ("random.random() < greedy", "True"),
    "makes no rule stricter": ("rules[erring] | 1 << term", "rules[erring]"),
    "below the rule that errs": ("sum(notes.used[:index])", "len(rules)")})
add("lines repair", "gp.lines.repair:_random_terms", f"{OPERATORS} a_repair", {
    "random terms of a wrong move": "met, wrong = wrong[0], [met]"})
add("lines simplify", "gp.lines.simplify:simplify", f"{OPERATORS} simplifying", {
    "keeps what is worse": ("_ROUNDING)", "_ROUNDING) + 9")})

add("facts mutation", "gp.facts.variation:mutate", LISTS, {
    "drops no rule": ("return others", "return rules"),
    "moves no rule": ("others, below(len(rules), random)", "others, index"),
    "adds no rule": ("roll < 0.55 or ", ""),
    "drops no term": ("roll > 0.75", "True"),
    "adds no term": ("roll < 0.9 and ", ""),
    "exchanges no term": ("roll > 0.75", "roll >= 0.9")})
add("facts repair", "gp.facts.repair:repair", f"{OPERATORS} a_repair a_greedy", {
    "never greedy": ("random.random() < _GREEDY", "False"),
    "always greedy": ("random.random() < _GREEDY", "True"),
    "random terms of any move": ("random_rule(table, random, move)", "random_rule(table, random)"),
    "below the rule that errs": ("sum((number < index for number in used))", "len(kept)")})
add("facts simplify", "gp.facts.simplify:_is_no_worse", f"{OPERATORS} simplifying", {
    "keeps what is worse": "return True"})

add("plants mutation", "gp.controllers.variation:mutated", f"{OPERATORS} mutation_of_a_controller", {
    "covers nothing anew": ("old = len(kept)", "return tuple(kept)"),
    "grows nothing from what it took out": ("random.random() < 0.7", "False")})
FOUNDER = "gp/controllers/test_search.py a_founder_that_blocks"
add("plants repair", "gp.controllers.variation:repaired", FOUNDER, {
    "lifts no needless block": "if point < book.allowed: return rules",
    "adds no block": "if point >= book.allowed: return rules"})
add("plants repair", "gp.controllers.variation:tidied", f"{OPERATORS} a_child a_repair", {
    "keeps needless rules": "return tuple(rules)"})
add("plants repair", "gp.controllers.growing:grown", f"{OPERATORS} a_repair", {
    "grows no rule": "return book.pure(events, terms)"})
add("plants repair", "gp.controllers.variation:_new_rule", f"{OPERATORS} a_repair", {
    "no greedy conjunction": ("conjunction(book, (name,), point, aim.need)", "rule")})
add("plants simplify", "gp.controllers.problem:PlantProblem.simplify", f"{OPERATORS} simplifying", {
    "keeps what is worse": "return genome[:1]"})

BLAME = "gp/cells/test_blame.py"
add("blame", "gp.cells.blame:mutate_by_blame", BLAME, {
    "mutation, no-op": "return player",
    "mutation ignores it": "score = score._replace(blame=None)",
    "mutation goes by gains": ("LOST", "GAINED")})
add("blame", "gp.cells.blame:cross_by_blame", BLAME, {
    "crossover, no-op": "return player",
    "crossover ignores the parent's": "score = score._replace(blame=None)",
    "crossover ignores the donor's": "donors_score = donors_score._replace(blame=None)",
    "crossover takes what lost": ("donors_score, GAINED", "donors_score, LOST")})
for method in ("mutate", "cross"):
    add("blame", f"gp.cells.problem:BoardProblem.{method}", BLAME, {
        f"{method} does not use it": ("self._by_blame", "False")})

SELECTION, TOOLBOX = "gp/test_selection.py", "gp.selection:selection_toolbox"
NOBODY = "lambda population, count, **_: (population * count)[:count]"
add("tournament", TOOLBOX, SELECTION, {
    "no-op": ("operators.selTournament", NOBODY),
    "of any size": ("selection.tournament_size", "5")})
add("lexicase", TOOLBOX, SELECTION, {
    "no-op": ("_lexicase, random", NOBODY),
    "a tournament": ("_lexicase, random", "operators.selTournament, tournsize=5")})
add("lexicase", "gp.selection:_tiers", SELECTION, {"reversed": ("reverse=True", "reverse=False")})
add("lexicase", "gp.selection:_lexicase", SELECTION, {
    "cases in one order": ("random.shuffle(order)", "pass")})
add("nsga2", TOOLBOX, SELECTION, {
    "selection, no-op": ("_crowded_tournaments, operators", NOBODY),
    "survival, no-op": ("operators.selNSGA2", NOBODY),
    "survival, reversed": (
        "operators.selNSGA2", "lambda all, count, nd: operators.selNSGA2(all, len(all))[-count:]")})
add("nsga2", "gp.selection:_crowded_tournaments", SELECTION, {
    "selection, reversed":
        "for one in set(population): one.fitness.wvalues = tuple(-v for v in one.fitness.wvalues)",
    "selection without crowding": (
        "entrants =", "[setattr(i.fitness, 'crowding_dist', 0) for i in population]; entrants =")})
add("best", TOOLBOX, SELECTION, {
    "no-op": ("operators.selBest", NOBODY),
    "reversed": ("operators.selBest", "operators.selWorst"),
    "one parent for all": ("operators.selRandom", "lambda all, count: all[:1] * count")})

LOOP = "gp.evolution:Evolution."
add("tournament", LOOP + "_rated", f"{SELECTION} a_tournament", {
    "reversed": ("Costs(self._total_cost(individual))", "Costs(-self._total_cost(individual))")})
add("nsga2", LOOP + "_rated", SELECTION, {"ignores size": ("score.size)", "0)")})
add("selection", LOOP + "_total_cost", SELECTION, {"ignores size": ("self._size_cost", "0")})
add("best", LOOP + "step", SELECTION, {
    "no drift": ("self._breed(size) + self.population", "self.population + self._breed(size)")})
add("elitism", LOOP + "step", SELECTION, {
    "no-op": ("selection.elitism", "0"),
    "reversed": ("key=self._total_cost", "key=self._total_cost, reverse=True")})
add("weights", "gp.score:Weights.rise", SELECTION, {
    "no-op": "return",
    "reversed": ("+= rises", "-= rises"),
    "never decay": ("self._fitness.weight_decay", "0")})
add("weights", "gp.score:Weights._rises", SELECTION, {
    "never even": "return self._fitness.weight_rise"})
add("weights", LOOP + "_review", SELECTION, {
    "follow the worst": ("rise(min(", "rise(max("),
    "leave survivors' costs alone": ("self.weights.cost(individual.score)", "individual.cost")})
add("weights", "gp.score:Weights.draw_fault", SELECTION, {
    "any fault is repaired": "return random.choice(score.faults)"})
add("restarts", LOOP + "step", SELECTION, {"no-op": ("self.settings.restart_after", "0")})
add("restarts", LOOP + "_review", SELECTION, {
    "despite progress": ("merit < self.best_since_restart", "False")})
add("restarts", LOOP + "_begin", SELECTION, {
    "keep the weights": ("self.weights.extra[:] = 0", "pass"),
    "keep the population": "if self.population: self.restarts += 1; return"})
add("breeding", LOOP + "_child", SELECTION, {
    "no crossover": ("rates.crossover", "0"),
    "no repair": ("rates.repair", "0"),
    "no mutation": ("rates.mutation", "0"),
    "a parent is its own mate": "mate = parent"})

CHECKER, QUESTIONS = "verification/checker/test_checker.py", "verification/checker/test_questions.py"
AUDIT, VERDICTS = "verification/checker/test_audit.py", "verification/play/test_verdicts.py"
IN = "verification.checker."
add("checker", IN + "search:Search._fail", f"{CHECKER} an_assertion an_exception invariants", {
    "misses an assertion": "if isinstance(error.__cause__, AssertionError): return",
    "misses an exception": "if not isinstance(error.__cause__, AssertionError | None): return",
    "misses an invariant": "if type(error).__name__ == 'BrokenInvariant': return"})
add("checker", IN + "endings:inspect_end", f"{CHECKER} deadlocks hot_termination", {
    "misses a deadlock": ("stuck and inspections.deadlocks", "False"),
    "takes any end for a deadlock": ("stuck and inspections", "inspections"),
    "misses a hot termination": ("hot and inspections.liveness", "False")})
add("checker", IN + "liveness:hot_cycles", f"{CHECKER} a_hot_cycle taking_turns", {
    "misses a hot cycle": "return",
    "ignores hot_program": ("inspections.hot_program", "False")})
add("checker", IN + "judgement:_violations", f"{CHECKER} invariants limits_never", {
    "misses an unreachable goal": ("goal.name not in search.witnesses", "False")})
add("checker", IN + "judgement:_violations", f"{VERDICTS} a_search_that_is_cut", {
    "judges goals on half a search": ("not is_whole", "False")})
add("checker", IN + "judgement:judge", f"{CHECKER} limits_never", {
    "incomplete holds": ("'incomplete' if cut_short else ", "")})
add("checker", IN + "results:CheckResult.__bool__", f"{CHECKER} limits_never", {
    "incomplete is true": "return self.verdict != 'violated'"})
add("checker", IN + "check:_checked", f"{AUDIT} a_bid_that_differs", {
    "a refusal holds": ("if violation else 'incomplete'", "if violation else 'holds'")})
add("fairness", IN + "liveness:hot_cycles", f"{QUESTIONS} each_fairness", {
    "ignored": ("loops and inspections.fairness", "False"),
    "strong is weak": ("inspections.fairness == 'strong'", "False"),
    "weak is strong": ("inspections.fairness == 'strong'", "True")})
add("fairness", IN + "fairness:FairLoops.first", f"{QUESTIONS} each_fairness", {
    "no loop is fair": "return None"})
add("always_possible", IN + "possibility:find_no_return", f"{QUESTIONS} the_point a_state_that", {
    "always holds": "return None",
    "once is enough": ("possible.all()", "possible.any()"),
    "no state meets it": ("goal.is_met_in(state)", "False")})
add("audit", IN + "audit.auditor:Auditor._try_out", f"{AUDIT} a_wrong_merge", {
    "of a program, no-op": "return"})
add("audit", IN + "audit.auditor:Auditor.audit", f"{AUDIT} a_wrong_proof", {
    "of a player, no-op": "return []"})
add("audit", IN + "audit.auditor:Auditor.confirm", f"{VERDICTS} a_violation_that", {
    "confirms any violation": "return"})
add("audit", IN + "audit.auditor:Auditor.hunt", f"{AUDIT} a_wrong_merge", {
    "hunts for no violation": "return None"})

PLAYERS = f"{VERDICTS} a_players finding_no_fault"
add("player", "verification.play.figures:Verification.with_tally", PLAYERS, {
    "optimal, always": ("tally.optimal_paths == paths and proven", "proven"),
    "optimal, never": ("tally.optimal_paths == paths and proven", "False"),
    "never_loses, despite losses": ("(tally.losses or tally.stalls)", "tally.stalls"),
    "never_loses, despite stalls": ("(tally.losses or tally.stalls)", "tally.losses"),
    "secures, whatever the value": ("worst == tally.value", "worst != 'X'"),
    "secures, despite stalls": (" and (not tally.stalls)", ""),
    "always_wins, despite draws": ("tally.wins == paths", "tally.wins + tally.draws == paths"),
    "always_wins, despite stalls": ("tally.wins == paths", "tally.wins + tally.stalls == paths"),
    "proven without every tie": ("self.basis == 'exhaustive'", "True")})
for verdict in ("optimal", "never_loses", "secures", "always_wins"):
    add("player", f"verification.play.figures:BothSeats.{verdict}", f"{VERDICTS} both_seats", {
        f"{verdict} in either seat": ("_all(", "any(")})
add("player", "verification.play.figures:_all", f"{VERDICTS} both_seats", {
    "an open seat is proven": "return False not in answers"})
add("player", "gp.cells.fitness:Evaluator._combined", f"{VERDICTS} a_score", {
    "a score is optimal in one seat": ("optimal and second.optimal", "optimal")})

PLANTS, CONTROLLERS = "verification.plants.", f"{VERDICTS} a_controllers"
add("controller", PLANTS + "verifying:_Findings.completed", CONTROLLERS, {
    "safe, always": ("safe=bool(result)", "safe=True"),
    "maximal, despite a needless block": (" or verdict.needless_block", ""),
    "maximal, never": ("True if self._best and self._figures", "False if self._best"),
    "judged on half a search": ("result.verdict == 'incomplete'", "False")})
add("controller", PLANTS + "verifying:_Findings._measure", CONTROLLERS, {
    "nonblocking, always": ("self._dead_end is None", "True")})
add("controller", PLANTS + "verdict:ControllerVerdict.is_correct", CONTROLLERS, {
    "correct, though blocking": "return bool(self.safe)"})
add("controller", PLANTS + "verdict:ControllerVerdict.optimal", CONTROLLERS, {
    "optimal, though not maximal": "return self.is_correct"})
HOPELESS = "gp/controllers/test_search.py a_plant_that_cannot"
add("no controller", PLANTS + "best:BestController.obstacle", HOPELESS, {
    "no reason": "return None"})
add("no controller", "gp.controllers.problem:PlantProblem._found", HOPELESS, {
    "goes unnoticed": ("not best.exists", "False")})

SUCCESS = f"{VERDICTS} success"
add("success", "bpevo.experiments.stopping:meets_target", SUCCESS, {
    "without a proof": "proven = True",
    "at any size": "size = 0",
    "with any wins": "win_probability = 1",
    "never": "return False"})
add("success", "bpevo.experiments.conclusion:conclude", SUCCESS, {
    "in the first game alone": ("[verdict, *elsewhere]", "[verdict]")})
add("success", "gp.game_problem:GameProblem.meets_goal", f"{VERDICTS} a_players", {
    "any target is never-loses": "return bool(verdict.never_loses)",
    "any target is optimal": "return bool(verdict.optimal)"})
TWINS = "bpevo/experiments/test_plants.py twins_end"
add("success", "gp.controllers.problem:PlantProblem.meets_goal", TWINS, {
    "for a controller that is not maximal": "return verdict.is_correct"})
add("--require", "bpevo.cli.judging:verify", f"{VERDICTS} a_players", {
    "ignored for a player": "require = None",
    "always means optimal": ("require.name", "'optimal'")})
UNSOLVED = "verification/play/test_without_solving.py requirements securing"
add("--require", "bpevo.cli.judging:verify", UNSOLVED, {
    "met by an open answer": ("met is None and (not unfinished)", "False"),
    "met by half a walk": ("if unfinished:", "if False:")})
add("--require", "bpevo.cli.judging:_status", CONTROLLERS, {
    "ignored for a controller": "require = None",
    "safe needs nonblocking": ("Requirement.safe: 1", "Requirement.safe: 2"),
    "nonblocking means safe": ("Requirement.nonblocking: 2", "Requirement.nonblocking: 1"),
    "by default only safe": ("None: 2", "None: 1"),
    "an open answer passes": ("return NO_VERDICT", "return 0")})
# fmt: on


def load_compiled_code() -> None:
    """Load once what every fork would otherwise load for itself."""
    for rules in ("cells", "facts"):
        evolution = Evolution(Settings(population=4, grammar={"rules": rules}))
        for _ in range(5):
            evolution.step()
    bpevo.verify("classic")


def main(words: list[str]) -> int:
    """Return 0 only if every chosen break is noticed."""
    chosen = [fault for fault in BREAKS if not words or any(word in fault.name for word in words)]
    if not chosen:
        sys.exit(f"No break has {' or '.join(words)} in its name.")
    trial = Trial(chosen)
    with tempfile.TemporaryDirectory() as os.environ["BPEVO_CACHE"]:
        load_compiled_code()
        if status := trial.run():
            return status
    print(f"{len(trial.survivors)} of {len(chosen)} breaks survive.", *trial.survivors, sep="\n  ")
    return 1 if trial.survivors else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
