"""The breaks of the verdicts: on programs, on players, on controllers and on runs."""

from breaking import Breaks

BREAKS = Breaks()
add = BREAKS.add

# fmt: off
CHECKER = "verification/checker/test_checker.py"
QUESTIONS = "verification/checker/test_questions.py"
AUDIT, VERDICTS = "verification/checker/test_audit.py", "verification/play/test_verdicts.py"
EDGES = "verification/test_edges_of_verdicts.py"
IN = "verification.checker."
add("checker", IN + "search:Search._fail", f"{CHECKER} an_assertion an_exception invariants", {
    "misses an assertion": "if isinstance(error.__cause__, AssertionError): return",
    "misses an exception": "if not isinstance(error.__cause__, AssertionError | None): return",
    "misses an invariant": "if type(error).__name__ == 'BrokenInvariant': return"})
add("checker", IN + "violations:inspect_end", f"{CHECKER} deadlocks hot_termination", {
    "misses a deadlock": ("stuck and inspections.deadlocks", "False"),
    "takes any end for a deadlock": ("stuck and inspections", "inspections"),
    "misses a hot termination": ("hot and inspections.liveness", "False")})
add("checker", IN + "properties.liveness:hot_cycles", f"{CHECKER} a_hot_cycle taking_turns", {
    "misses a hot cycle": "return",
    "ignores hot_program": ("inspections.hot_program", "False")})
add("checker", IN + "properties.questions:Questions._of_goals", f"{CHECKER} invariants", {
    "misses an unreachable goal": ("claim.name not in search.witnesses", "False")})
add("checker", IN + "properties.questions:Questions.violations", f"{VERDICTS} a_search_that_is", {
    "judges goals on half a search": ("if is_whole", "if True")})
add("checker", IN + "engines:Engines._explicitly", f"{CHECKER} limits_never", {
    "incomplete holds": ("if search.cut_short:", "if False:")})
add("checker", IN + "result:CheckResult.__bool__", f"{CHECKER} limits_never", {
    "incomplete is true": "return self.verdict != 'violated'"})
add("checker", IN + "check:_refused", f"{AUDIT} a_bid_that_differs", {
    "a refusal holds": "return CheckResult('holds', 0)"})
add("fairness", IN + "properties.loops:FairLoops.__init__", f"{QUESTIONS} each_fairness", {
    "ignored": "fairness = None",
    "strong is weak": "fairness = fairness and 'weak'",
    "weak is strong": "fairness = fairness and 'strong'",
    "no loop is fair": "usable = usable & (fairness is None)"})
WORLD = "verification/checker/test_environment.py"
add("environment", IN + "properties.loops:FairLoops._neglected", f"{WORLD} fairness_owes", {
    "is owed fairness": ("~graph.is_environment", "True")})
add("environment", IN + "properties.liveness:hot_rests", f"{WORLD} a_lost_wake_up", {
    "has to act": "return"})
add("environment", IN + "properties.questions:Questions.shorter_than", f"{WORLD} a_hot_rest", {
    "a longer trace goes first": "return []"})
add("leads_to", IN + "properties.leads_to:Triggers.violations", f"{WORLD} an_open fairness_owes", {
    "misses a run that ends": ("graph.may_end", "nowhere"),
    "misses a loop": ("FairLoops(graph, self._misses_goal", "FairLoops(graph, self._opens & False"),
    "misses a trigger in the loop": ("loops.sharing_a_loop_with(self._opens)", "nowhere")})
add("always_possible", IN + "properties.reachability:find_no_return",
    f"{QUESTIONS} the_point a_state_that", {
    "always holds": "return None",
    "once is enough": ("possible.all()", "possible.any()"),
    "no state meets it": ("answers.meets | ", "")})
add("audit", IN + "audit.auditor:Auditor._try_out", f"{AUDIT} a_wrong_merge", {
    "of a program, no-op": "return"})
add("audit", IN + "audit.auditor:Auditor.audit", f"{AUDIT} a_wrong_proof", {
    "of a player, no-op": "return []"})
add("audit", IN + "audit.auditor:Auditor.confirm", f"{VERDICTS} a_violation_that", {
    "confirms any violation": "return"})
add("audit", IN + "audit.auditor:Auditor.hunt", f"{AUDIT} a_wrong_merge", {
    "hunts for no violation": "return None"})
add("audit", IN + "audit.routes:Routes.require_agreement", f"{AUDIT} an_engine_is_held", {
    "trusts the engine": "return"})
add("audit", IN + "properties.answers:Answers.confirm",
    "verification/checker/test_answers.py an_answer_that_decides", {
    "trusts an answer without the watch": "return"})

HANGS, IN_HANGS = "verification/checker/test_hangs.py", IN + "properties.hangs:"
add("hang", "verification.checking:check", HANGS, {
    "never looked for": ("hangs=deadlocks", "hangs=False"),
    "looked for against the user's wish": ("hangs=deadlocks", "hangs=True")})
add("hang", IN_HANGS + "UnfinishedRuns.suspect", f"{EDGES} the_search", {
    "misses a stop at which no b-thread has ended": "return"})
add("hang", IN_HANGS + "UnfinishedRuns._after_few", HANGS, {
    "by a path on which a b-thread ends": ("threads <= self._threads(target)", "True")})
add("hang", IN_HANGS + "circular_hangs", HANGS, {
    "misses a circular wait": "return"})
add("hang", IN_HANGS + "circular_hangs", f"{EDGES} b_threads", {
    "a circular wait before any event": ("seen.parents[number] != START", "True")})
add("hang", IN_HANGS + "CircularWaits.knot_among", HANGS, {
    "any two waiters are a circle": ("if bound == left:", "if True:"),
    "an onlooker is part of the circle": ("return knot", "return knot | {'monitor'}")})
add("hang", IN_HANGS + "CircularWaits._waits_for", HANGS, {
    "misses a wait for a predicate": "return False"})
STUCK_PLANT = "verification/plants/test_verdicts.py a_hang"
add("hang", "verification.plants.proving:_Findings.completed", STUCK_PLANT, {
    "is safe in a plant": ("(result.violation, self._hang)", "(result.violation,)")})

ORDERS, WATCH = "verification/checker/test_chance.py", IN + "chance.order_watch:OrderWatch."
SEEN, UNSEEN = f"{ORDERS} a_line_that", f"{ORDERS} what_no_order"
add("set order", IN + "purity.monitor:Monitor.require_no_chance", f"{ORDERS} an_order_is", {
    "holds all the same": "return"})
add("set order", IN + "purity.monitor:Monitor.left_to_chance", SEEN, {
    "unseen in a step": ("self._orders.finding", "None"),
    "unseen while the program is built": "return self._orders.finding"})
add("set order", WATCH + "_look", SEEN, {
    "unseen in a loop": ("ORDER if self._varies(values[0]) else None", "None"),
    "unseen in a text": ("ORDER if self._holds_varying(values[:1]) else None", "None")})
add("set order", WATCH + "_problem_of_call", SEEN, {
    "unseen in a call": ("self._is_walked(function, given)", "False"),
    "unseen in a hash": ("has_fixed_hash(hashed[0])", "True"),
    "unseen in a tie": ("has_tie(function, arguments[0], keywords.get('key'))", "False")})
add("set order", WATCH + "_is_excused", f"{SEEN} what_no_order", {
    "any use is excused": "return True",
    "no use is excused": "return False"})
add("set order", IN + "identity.sets:has_fixed_hash", UNSEEN, {
    "numbers have none": "return False"})
add("set order", "verification.checking:_with_probabilities", f"{EDGES} a_violation", {
    "probabilities all the same": ("monitor.left_to_chance()", "None")})

PLAY, PLAYERS = "verification.play.", f"{VERDICTS} a_players finding_no_fault"
add("player", PLAY + "figures:Verification.with_tally", PLAYERS, {
    "optimal, always": ("counterexample is None", "True"),
    "optimal, never": ("counterexample is None", "False"),
    "never_loses, despite losses": ("(losses == 0 and stalls == 0", "(stalls == 0"),
    "never_loses, despite stalls": ("(losses == 0 and stalls == 0", "(losses == 0"),
    "secures, whatever the value": ("worst == tally.value", "worst != LOST"),
    "secures, despite stalls": ("tally.value and stalls == 0", "tally.value"),
    "always_wins, despite draws": ("draws == 0 and ", ""),
    "always_wins, despite stalls": (" and (stalls == 0)", "")})
add("player", PLAY + "figures:Verification._proven", PLAYERS, {
    "proven without every tie": ("self.basis == 'exhaustive'", "True")})
for verdict in ("optimal", "never_loses", "secures", "always_wins"):
    add("player", f"{PLAY}figures:BothSeats.{verdict}", f"{VERDICTS} both_seats", {
        f"{verdict} in either seat": ("_all(", "any(")})
add("player", PLAY + "figures:_all", f"{VERDICTS} both_seats", {
    "an open seat is proven": "return False not in answers"})
add("player", "gp.cells.fitness:Evaluator._combined", f"{VERDICTS} a_score", {
    "a score is optimal in one seat": ("optimal and second.optimal", "optimal")})

TALLY, COUNTED = "verification.tally:", "verification/play/test_tally.py"
UNSOLVED = "verification/play/test_without_solving.py"
add("tally", TALLY + "_ending", COUNTED, {
    "a loss is a win": ("Ending.DRAW.value - result", "Ending.DRAW.value - abs(result)"),
    "a stall is a draw": ("Ending.STALL.value", "Ending.DRAW.value")})
add("tally", TALLY + "_is_right", COUNTED, {
    "every move is optimal": "return True",
    "a move that does not lose is optimal": ("== standings.value[state]", "!= LOST"),
    "the opponent's mistakes count": ("not standings.o_moves[state]", "False")})
add("tally", TALLY + "_is_right", "verification/play/test_faultless.py the_counts", {
    "a missed win is faultless": ("standings.result[target] == WON", "True")})
add("tally", TALLY + "_stops_x", COUNTED, {"every move blocks": "return True"})
add("tally", TALLY + "_spread_paths", COUNTED, {
    "a path is optimal after a mistake": ("2 if is_right else 1", "2"),
    "counts overflow": ("return not overflow", "return True")})
add("tally", TALLY + "_spread_chances", COUNTED, {
    "ties share no chance": ("chances[state, _ALL] / ties", "chances[state, _ALL]"),
    "the last mistake is shown": ("elif erring == _NONE", "else"),
    "any move takes a win": ("standings.result[target] == WON", "1")})
add("tally", TALLY + "_spread_chances", f"{EDGES} a_stall", {
    "a stall is no mistake": ("not ties and erring == _NONE", "False")})
add("tally", TALLY + "Tally._add_chances", COUNTED, {
    "a later section's mistake is shown": ("self._mistake is None and ", "")})
add("tally", TALLY + "Tally.paths", COUNTED, {"every path is optimal": "only_right = False"})
add("tally", TALLY + "Tally.chance", COUNTED, {"every game is optimal": "only_right = False"})
add("tally", TALLY + "Tally.defeat", f"{UNSOLVED} a_defeat a_walk_that", {
    "shows no defeat": "return None"})
add("tally", TALLY + "Standings.in_solution", COUNTED, {
    "the value is the opener's": ("(-value,", "(value,")})

LOOPS = "verification/play/test_loops.py verdicts_agree solutions_agree"
add("loops", TALLY + "Tally.add_with_loops", LOOPS, {
    "play without end is no draw": ("(chain.is_on_a_loop & may_loop).any()", "False"),
    "a won game need not end": ("self._mistake is None and", "False and"),
    "a trap in a win is optimal play": ("(_RIGHT, right, ~is_won)", "(_RIGHT, right, True)")})
add("loops", PLAY + "figures:Verification.with_tally", LOOPS, {
    "endless losses are none": ("if losses != 0:", "if losses:"),
    "endless draws are none": ("if draws != 0:", "if draws:")})
add("loops", "games.coded.solution:CodedSolution.best_moves", LOOPS, {
    "minimax need not end a win": "return self.optimal_moves(position)"})
add("loops", "games.coded.solution:_back_up", LOOPS, {
    "one losing move loses": ("not open_moves[source]", "True")})

CHOICE = "verification/play/test_choice_of_engine.py"
add("engine", PLAY + "engines:engine_for", CHOICE, {
    "never the kernel": ("if fits_the_kernel(player):", "if False:"),
    "never the rules": ("is_decision_list(player)", "False"),
    "the rules for any player": ("is_decision_list(player)", "True"),
    "not the one asked for": "asked = None",
    "any name will do": ("asked not in ENGINES", "False"),
    "the kernel for whoever asks": ("asked == KERNEL and", "False and")})
add("engine", PLAY + "engines:fits_the_kernel", CHOICE, {
    "the kernel on any board": (" and game.fits_a_bitboard", ""),
    "the kernel for a user's facts": ("game.own_fact_names and", "False and")})
add("engine", PLAY + "engines:moves_for", CHOICE, {
    "the runtime runs no b-threads": ("(engine or engine_for(player)) == RULES", "True")})
add("engine", PLAY + "engines:verify_seat", "verification/play/test_engines.py an_unfinished", {
    "half a walk is a verdict": ("labels.stopped_by(limit,", "labels.with_tally(tally) or (")})

CONFIRMED = "verification/play/test_confirmation.py"
add("confirmation", PLAY + "confirmation:confirm", CONFIRMED, {
    "by one engine": ("quick.engine == RUNTIME", "True"),
    "despite a disagreement": ("runtime.disagreement(quick)", "None"),
    "by a sample, though the budget allows a walk": ("quick.fits(max_states)", "False"),
    "claims a sample that it never replayed": ("_replay_sample(player, first)", "200")})
add("confirmation", PLAY + "confirmation:confirm", f"{EDGES} a_runtime", {
    "by a runtime that did not finish": ("if not runtime.reason:", "if True:")})
add("confirmation", PLAY + "confirmation:_replay_sample", CONFIRMED, {
    "any sample agrees": ("played[turn:turn + 1] != quick[turn:turn + 1]", "False")})
add("confirmation", PLAY + "figures:Verification.disagreement", CONFIRMED, {
    "any figures agree": "return None"})

PLANTS, CONTROLLERS = "verification.plants.", f"{VERDICTS} a_controllers"
add("controller", PLANTS + "proving:_Findings.completed", CONTROLLERS, {
    "safe, always": ("safe=safe", "safe=True"),
    "maximal, despite a needless block": (" or verdict.needless_block", ""),
    "judged on half a search": ("result.verdict == 'incomplete'", "False")})
add("controller", PLANTS + "verdict:ControllerVerdict.concluded", CONTROLLERS, {
    "maximal, never": ("maximal=True", "maximal=False")})
add("controller", PLANTS + "proving:_Findings._measure", CONTROLLERS, {
    "nonblocking, always": ("self._dead_end is None", "True")})
add("controller", PLANTS + "verdict:ControllerVerdict.is_correct", CONTROLLERS, {
    "correct, though blocking": "return bool(self.safe)"})
add("controller", PLANTS + "verdict:ControllerVerdict.optimal", CONTROLLERS, {
    "optimal, though not maximal": "return self.is_correct"})
HOPELESS = "gp/controllers/test_search.py a_plant_that_cannot"
add("no controller", PLANTS + "listed.best:BestController.obstacle", HOPELESS, {
    "no reason": "return None"})
add("no controller", "gp.controllers.choosing:table_to_match", HOPELESS, {
    "goes unnoticed": ("not best.exists", "False")})

SETS = IN + "symbolic."
AGREE = "verification/checker/test_engines_agree.py both_engines the_symbolic_engine_sees"
SYMBOLIC = "verification/checker/test_symbolic.py"
LATE = "verification/test_late_faults.py"
add("symbolic checker", SETS + "stops:SymbolicStops.bad", AGREE, {
    "misses a deadlock": ("deadlocks.satisfiable()", "False"),
    "misses a failing clean-up": ("self._model.failing(closing, stops)", "self._encoding.nothing")})
add("symbolic checker", SETS + "whole:WholeGraph.has_bad_ending", f"{LATE} chaining", {
    "chaining misses a hang": ("not suspects.satisfiable()", "True")})
add("symbolic checker", SETS + "whole:WholeGraph.judge", f"{SYMBOLIC} both_kinds", {
    "misses a circular wait": ("self._stops.knotted(idle, waits)", "self._encoding.nothing")})
add("symbolic checker", SETS + "whole:WholeGraph._require_possible", f"{SYMBOLIC} goals", {
    "a goal that was possible stays so": ("backwards=True)", "backwards=True) | self._reachable")})
add("symbolic checker", SETS + "stops:SymbolicStops.require_cold", f"{SYMBOLIC} what_it_cannot", {
    "takes a hot b-thread for cold": "return"})
add("symbolic checker", SETS + "search:_Attempt._require_sound", AGREE, {
    "chaining asks no invariant": ("self._model.tables.invariants", "()")})
add("symbolic checker", SETS + "layers:Layers._judge_selection", f"{LATE} chaining", {
    "misses a failing block": ("model.stage.any_failing.among(layer)", "self._encoding.nothing")})
add("symbolic checker", SETS + "model:SymbolicModel._staged", AGREE, {
    "ignores priorities": ("reduce(or_, unblocked, outranked)", "outranked")})

DIAGRAMS = PLANTS + "symbolic."
LISTING = "verification/plants/symbolic/test_against_listing.py"
MODELS = f"{LISTING} verdicts_on_models"
add("symbolic plant", DIAGRAMS + "synthesis:Synthesis.__init__", f"{LATE} synthesis", {
    "one round of synthesis": ("self.good == before", "True")})
add("symbolic plant", DIAGRAMS + "synthesis:Synthesis._lose", f"{LISTING} models_and", {
    "may block the uncontrollable": "self.good &= ~states; return"})
add("symbolic plant", DIAGRAMS + "closed_loop:SymbolicLoop.failure", MODELS, {
    "misses a deadlock": ("[deadlocks, *failing.values()]", "failing.values()"),
    "misses a failing step": ("[deadlocks, *failing.values()]", "[deadlocks]")})
add("symbolic plant", DIAGRAMS + "closed_loop:SymbolicLoop.dead_end", MODELS, {
    "nonblocking, always": "return None"})
add("symbolic plant", DIAGRAMS + "closed_loop:SymbolicLoop.needless_block", MODELS, {
    "no block is needless": "return None"})
add("symbolic plant", DIAGRAMS + "closed_loop:SymbolicLoop._is_the_best", MODELS, {
    "any rules are the supervisor": ("self.blocked == best.must_block", "True")})
add("symbolic plant", DIAGRAMS + "rules:RuleDiagrams.fact", f"{LISTING} every_kind", {
    "after is now": ("steps.preimage(states)", "states")})
add("symbolic model", DIAGRAMS + "checking:ModelSearch._reach", f"{LATE} saturation", {
    "judges only what chaining found": ("return is_bad(found.reached)", "return False")})

EFFECTS = "verification/plants/test_failed_effects.py"
add("failed effects", "bp.foresight:_InContext.__contains__", f"{EFFECTS} nor_does", {
    "a predicate sees them": ("preview.blind_reads == blind_reads", "True")})
add("failed effects", "bp.foresight:Scene.blocks", f"{EFFECTS} nor_does", {
    "one guess is enough to block": ("if not guesses:", "if True:"),
    "nothing blocks past them": ("guesses[-1] = False", "return False")})
add("failed effects", "bp.foresight:_Preview.matches", f"{EFFECTS} a_query", {
    "a rule sees a failed query": ("self.blind_reads += 1", "pass")})
add("failed effects", "players.conditions.condition:Condition.worst_case", f"{EFFECTS} a_rule", {
    "no condition has a worst case": "return None",
    "the best case is taken": ("bound -= weight", "pass")})
add("failed effects", "gp.controllers.features:Features._values_at", f"{EFFECTS} a_rule", {
    "the search sees them": ("values[unforeseeable] = surely", "pass")})
add("failed effects", PLANTS + "listed.best:BestController.unforeseeable",
    f"{EFFECTS} a_query a_rule", {
    "unmarked for an effect": ("found | np.isin", "np.isin"),
    "unmarked for a query": (" | np.isin(~decisions.targets, queries)", "")})
add("failed effects", PLANTS + "proving:_Findings.__call__", f"{EFFECTS} a_rule", {
    "no warning": ("self._warnings.append(blind)", "self._warnings.append('')")})

SUCCESS, TASK = f"{VERDICTS} success", "bpevo.subjects.game_task:GameTask."
add("success", "bpevo.experiments.conclusion:conclude", SUCCESS, {
    "without a proof": ("task.proves_target(verdict, elsewhere)", "True"),
    "at any size": ("config.stop.accepts_size(champion.size)", "True"),
    "with any wins": ("task.wins_enough(verdict, elsewhere)", "True"),
    "never": ("and is_enough", "and False")})
add("success", TASK + "proves_target", f"{VERDICTS} a_players success", {
    "in the first game alone": "elsewhere = ()",
    "any target is never-loses": "return bool(verdict.never_loses)",
    "any target is optimal": "return bool(verdict.optimal)"})
TWINS = "bpevo/experiments/test_plants.py twins_end"
add("success", "bpevo.subjects.plant_task:PlantTask.proves_target", TWINS, {
    "for a controller that is not maximal": "return verdict.is_correct"})

OF_PLAYER, OF_PLANT = "bpevo.subjects.game:GameSubject.", "bpevo.subjects.plant:PlantSubject."
add("--require", OF_PLAYER + "verify", f"{VERDICTS} a_players", {
    "ignored for a player": "require = None",
    "always means optimal": ("claim.replace('-', '_')", "'optimal'")})
add("--require", OF_PLAYER + "verify", f"{UNSOLVED} requirements securing", {
    "met by an open answer": ("holds is None and limit is None", "False"),
    "met by half a walk": ("holds, limit, views", "holds, None, views")})
add("--require", OF_PLANT + "verify", CONTROLLERS, {
    "ignored for a controller": "require = None",
    "by default only safe": ("claim or 'nonblocking'", "claim or 'safe'"),
    "an open answer passes": ("None in asked", "False")})
add("--require", "bpevo.subjects.plant:_proves", CONTROLLERS, {
    "safe needs nonblocking": "if claim == 'safe': claim = 'nonblocking'",
    "nonblocking means safe": "if claim == 'nonblocking': claim = 'safe'",
    "nonblocking, though unsafe": ("[:strongest + 1]", "[strongest:strongest + 1]")})
add("--require", "bpevo.cli.judging:verify", CONTROLLERS, {
    "a failure exits with 0": ("finding.holds is False", "False"),
    "a limit exits with 0": ("if finding.limit:", "if False:")})
# fmt: on
