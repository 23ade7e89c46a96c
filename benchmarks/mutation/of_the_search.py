"""The breaks of the search: its operators, its selection methods and its loop."""

from breaking import Breaks

BREAKS = Breaks()
add = BREAKS.add

# fmt: off
OPERATORS, LISTS = "gp/test_operators.py", "gp/rule_lists/test_list_operators.py"
COPY = "from gp.variation import Child; return Child(genome, 'copy')"
PROBLEMS = {
    "cells": ("gp.cells.problem:CellsProblem", OPERATORS),
    "lists": ("gp.rule_lists.problem:RuleListProblem", LISTS),
    "controllers": ("gp.controllers.problem:PlantProblem", OPERATORS)}
for kind, (problem, tests) in PROBLEMS.items():
    add(f"{kind} random genome", f"{problem}.random_genome", f"{tests} random", {
        "always the same": "random = type(random)(1)"})
    add(f"{kind} crossover", f"{problem}.mate", f"{tests} a_child", {
        "no-op": "return parent.genome", "a copy of the donor": "return donor.genome"})
    mutation = "each_mutation" if kind == "lists" else "mutation"
    add(f"{kind} mutation", f"{problem}.mutate", f"{tests} {mutation}", {"no-op": COPY})
    add(f"{kind} repair", f"{problem}.repair", f"{tests} a_repair_mends", {
        "no-op": COPY,
        "a mere mutation": "return self.mutate(genome, None, random)"})
    add(f"{kind} simplify", f"{problem}.simplify", f"{tests} simplifying", {
        "no-op": "return genome"})

add("operators", "gp.variation:Operators.apply", f"{LISTS} each_mutation", {
    "always the first": ("bisect_right(self._bounds, random.random())", "0"),
    "under another's name": ("operator.__name__", "self._operators[drawn - 1].__name__")})
add("operators", "gp.variation:Operators.__init__", "gp/test_variation.py", {
    "whatever their weights": "weights = dict.fromkeys(weights, 1)"})

CELLS, EDITS = "gp.cells.variation:", f"{OPERATORS} mutation_of_cells"
add("cells crossover", CELLS + "graft", f"{OPERATORS} a_child", {
    "no instance": "if level == 'instance': return context",
    "no thread": "if level == 'thread': return context",
    "no wait": ("pick(given.steps[:-1], random)", "steps[0]"),
    "no last step": ("given.steps[-1]", "steps[-1]")})
for operator in ("drop_context", "add_context", "copy_context"):
    add("cells mutation", CELLS + operator, EDITS, {f"{operator}, no-op": "return player"})
for operator in (
    "drop_condition", "change_condition", "add_condition",
    "drop_instance", "change_cell", "shuffle_cells", "new_instance",
    "drop_thread", "toggle_repeat",
    "change_priority", "drop_wait", "add_wait", "new_action",
    "drop_event", "change_event", "add_event",
):
    add("cells mutation", CELLS + operator, EDITS, {f"{operator}, no-op": "return context"})
add("cells mutation", CELLS + "_with_instance", EDITS, {
    "adds no instance": ("builder.chance(0.35)", "False")})
add("cells mutation", CELLS + "new_thread", EDITS, {
    "exchanges no thread": ("replaced(context.threads, index, new)", "context.threads"),
    "adds no thread": ("threads=threads", "threads=context.threads")})
add("cells repair", "gp.cells.repair:_rule", f"{OPERATORS} a_repair", {
    "too low a priority": ("priority=priority", "priority=1"),
    "any free cell": ("fault.right_moves", "list(position.moves())")})
add("cells repair", "gp.cells.repair:_can_take", f"{OPERATORS} a_repair", {
    "joins no like context": "return False"})
add("cells simplify", "gp.cells.problem:CellsProblem.simplify", f"{OPERATORS} simplifying", {
    "keeps what is worse": "return type(genome)(self.game, genome.contexts[:1])"})

IN_LISTS, CONTRACTS = "gp.rule_lists.operators:", "gp/rule_lists/test_operator_contracts.py"
add("lists crossover", "gp.variation:grafted", f"{LISTS} a_child", {
    "always the same rule": ("pick(foreign, random)", "foreign[0]"),
    "may bring a rule that is there": ("key(item) not in own", "True")})
for operator in (
    "add_rule", "drop_rule", "nudge_rule", "move_rule", "join_rules",
    "drop_condition", "shift_condition", "exchange_condition", "add_condition",
):
    add("lists mutation", IN_LISTS + operator, f"{LISTS} each_mutation", {
        f"{operator}, no-op": "return rules"})
add("lists mutation", IN_LISTS + "_moved", f"{LISTS} each_mutation", {
    "moves no rule far": "anywhere = False"})
add("lists mutation", IN_LISTS + "_moved", CONTRACTS, {
    "nudges a rule to anywhere": "anywhere = True"})
add("lists repair", IN_LISTS + "repair", f"{LISTS} a_repair a_greedy", {
    "never greedy": ("random.random() < greedy", "False"),
    "always greedy": ("random.random() < greedy", "True"),
    "below the rule that errs": ("evidence.decides[:index].count(True)", "len(deciding)")})
add("lists repair", IN_LISTS + "repair", CONTRACTS, {
    "keeps the rules that never decide": ("compress(rules, evidence.decides)", "rules"),
    "its rule may hold of the wrong move": ("rule.isdisjoint(mistake.telling)", "not rule")})
add("lists repair", IN_LISTS + "tighten_rule", f"{LISTS} a_repair", {
    "makes no rule stricter": "return rule"})
add("lists repair", IN_LISTS + "tighten_rule", CONTRACTS, {
    "a stricter rule still holds of the wrong move": (
        "_ruling_out(of_the_wrong_move, vocabulary, random)",
        "_one_of(of_the_wrong_move, random)")})
add("lists repair", IN_LISTS + "random_repair", f"{LISTS} a_repair", {
    "random tests of a wrong move": (
        "mistake.met)", "frozenset(mistake.evidence.describe(mistake.played, mistake.right)))")})
add("lists repair", IN_LISTS + "greedy_repair", f"{LISTS} a_greedy", {
    "greedy is random": "return random_repair(mistake, random)"})
SIMPLIFY = "gp.rule_lists.simplify:"
add("lists simplify", SIMPLIFY + "_Simplification.size_if_good", f"{LISTS} simplifying", {
    "keeps what is worse": ("self._limit", "1e9")})
add("lists simplify", SIMPLIFY + "_merge", "gp/rule_lists/test_tables.py simplifying", {
    "merges no rules": "return None"})

COVERING = "gp.controllers.variation:"
add("controllers mutation", COVERING + "_ruined_and_covered", f"{OPERATORS} mutation_of_a", {
    "covers nothing anew": "return Child(rules[1:], 'cut')",
    "grows nothing from what it took out": ("random.random() < _FROM_REMAINS", "False")})
FOUNDER = "gp/controllers/test_search.py a_founder_that_blocks"
add("controllers repair", COVERING + "_mended", FOUNDER, {
    "lifts no needless block": ("list(filter(book.is_pure, rules))", "list(rules)")})
add("controllers repair", COVERING + "tidied", f"{OPERATORS} a_child a_repair", {
    "keeps needless rules": "return (*old, *new)"})
add("controllers repair", "gp.controllers.growing:grown", f"{OPERATORS} a_repair", {
    "grows no rule": "return None"})
add("controllers repair", COVERING + "_rule_for", f"{OPERATORS} a_repair", {
    "no greedy conjunction": ("best_conjunction(book, point, need)", "starts[0]")})
SAMPLES = "gp/controllers/test_samples.py"
add("controllers sample", "gp.controllers.sample:SampledTable._misjudged", f"{SAMPLES} a_score", {
    "misses a wrong block": ("return wrong | missed", "return missed"),
    "misses a missing block": ("return wrong | missed", "return wrong")})
add("controllers sample", COVERING + "recreated", f"{SAMPLES} mutating", {
    "trusts the sample": ("if not stays_exact:", "if True:")})
add("controllers sample", "gp.controllers.sample:SampledTable.restore", f"{SAMPLES} a_resumed", {
    "is not resumed": "return None"})
add("controllers simplify", PROBLEMS["controllers"][0] + ".simplify", f"{OPERATORS} simplifying", {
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
for method in ("mutate", "mate"):
    add("blame", f"gp.cells.problem:CellsProblem.{method}", BLAME, {
        f"{method} does not use it": ("self._by_blame", "False")})

SELECTION, TOOLBOX = "gp/test_selection.py", "gp.selection:register_selection"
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

LOOP, RATING, WEIGHTS = "gp.evolution:Evolution.", "gp.rating:Rating.", "gp.rating:Weights."
add("tournament", RATING + "_costs", f"{SELECTION} a_tournament", {
    "reversed": ("(self.total_cost(individual),)", "(-self.total_cost(individual),)")})
add("nsga2", RATING + "_costs", SELECTION, {"ignores size": ("score.size)", "0)")})
add("selection", RATING + "total_cost", SELECTION, {"ignores size": ("self._size_cost", "0")})
add("best", "gp.selection:_MuPlusLambda.survivors", SELECTION, {
    "no drift": ("children + population", "population + children")})
add("elitism", "gp.selection:Replacement.elite", SELECTION, {
    "no-op": ("self._elitism", "0"),
    "reversed": ("key=self._rating.total_cost", "key=self._rating.total_cost, reverse=True")})
add("weights", WEIGHTS + "rise", SELECTION, {
    "no-op": "return",
    "reversed": ("+= rises", "-= rises"),
    "never decay": ("self._fitness.weight_decay", "0")})
add("weights", WEIGHTS + "_rises", SELECTION, {
    "never even": "return self._fitness.weight_rise"})
add("weights", LOOP + "_raise_weights", SELECTION, {
    "follow the worst": ("rise(min(", "rise(max("),
    "leave survivors' costs alone": ("self.weights.cost(individual.score)", "individual.cost")})
add("weights", WEIGHTS + "draw_fault", SELECTION, {
    "any fault is repaired": "return random.choice(score.faults)"})
add("restarts", LOOP + "_is_time_to_start", SELECTION, {
    "no-op": ("self.settings.restart_after", "0")})
add("restarts", LOOP + "_keep_records", SELECTION, {
    "despite progress": ("merit < self.best_since_restart", "False")})
add("restarts", LOOP + "_start", SELECTION, {
    "keep the weights": ("self.weights.extra[:] = 0", "pass"),
    "keep the population": "if self.population: self.restarts += 1; return"})
add("breeding", LOOP + "_vary", SELECTION, {
    "no crossover": ("rates.crossover", "0"),
    "no repair": ("rates.repair", "0"),
    "no mutation": ("rates.mutation", "0"),
    "no fresh genomes": ("random.random() < rates.fresh", "False"),
    "a parent is its own mate": "donor = parent"})
add("breeding", LOOP + "_credit_operators", SELECTION, {
    "credits a child that is merely as good": ("cost(child) <", "cost(child) <="),
    "credits only the last operator": ("name in operators", "name in operators[-1:]")})
# fmt: on
