format: 1                    # The version of this file's format.
name: study                  # Names the run folder and the champion.
game: connect-four:columns=3,rows=3,connect=3 # The game; `bpevo list` names them.
more_games: []               # With facts: other games that it must play too.
first: X                     # Who opens: X, O or both. The evolved player is always O.
seed: 1                      # The same seed gives the same run.
population: 4                # Programs in each generation.
restart_after: 2000          # Start again after this many generations without progress; 0 for never.
generations: 3               # Stop after this many generations.
checkpoint_seconds: 5.0      # How often the search is saved.
simplify: false              # Take out of the champion all that it does not need.
start_from: []               # Player files to join the first generation.
plugins: []                  # Set by a run: the functions plugged in from Python.
plugin_digests: []           # Set by a run: digests of those functions.
opponents: [random]          # Who plays X in sampled games.

# Which programs can be evolved.
grammar:
  rules: facts               # On a board: rules that list cells, or conditions on the facts of a move.
  ties: []                   # With facts: an order such as most lines_through.
  without: []                # With facts: tests to leave out, as conditions or names of facts.
  answers: true              # With facts: rules may wait for X's move, and answer it.
  families: drawn            # With facts: each restart sees all families of tests, or some that are drawn.
  formulas: all              # With facts: invent formulas by listing and breeding (all), by one of them, or not.
  contexts: 1000             # The most contexts in a program.
  instances: 9               # The most instances that a context lists.
  slots: 6                   # The most cells in an instance.
  threads: 3                 # The most threads in a context.
  waits: 2                   # The most steps before a thread's last one.
  events: 4                  # The most events in one request, wait or block.
  priorities: 20             # Priorities run from 1 to this.
  symmetry: true             # Contexts also hold for the board's mirror images and turns.
  conditions: true           # Contexts may have `when` conditions.
  blocks: true               # Threads may block O's moves.
  repeats: false             # Threads may start again after their last step.
  draws: small               # How many parts a random part has: mostly few (small), or uniform.

# What counts as better.
fitness:
  method: exhaustive         # Errors on all paths (exhaustive) or in some games (sampled), or paper.
  games: 100                 # Games for each candidate, unless exhaustive.
  win_reward: 0.0            # The cost of a win that was given away, in wrong moves.
  enough_wins: 1.0           # With facts and win_reward: wins beyond this share may be given up.
  stall_cost: 3.0            # A stall costs this many wrong moves.
  size_cost: 0.1             # The cost of each unit of size, in wrong moves.
  weight_rise: 0.1           # Each generation, the leader's faults weigh this much more.
  weight_decay: 0.005        # The share of extra weight lost each generation.
  weighting: even            # A fault's cost rises by a share of its chance (relative), or like the others'.
  scale: log                 # The cost of size is added to that of the faults (linear), or to its log.
  size_half_life: 1000       # Generations in which size_cost halves; 0 for never.
  floor: 0.05                # With facts: at first, leave out positions less likely than this.
  below_floor: sample        # With facts: skip all positions below the floor, or follow a sample of them.
  horizon: null              # With facts: X's moves to look ahead; 0 asks the oracle, null goes by the board.
  size_in_wins: 0.02         # With facts: after a proof, the share of wins that a unit of size must gain.

# Who gets to breed.
selection:
  method: best               # tournament, lexicase, nsga2 (errors against size), or best (the elite breeds).
  tournament_size: 5         # How many compete for each place.
  elitism: 1                 # How many of the best survive unchanged.

# How offspring differ from their parents.
variation:
  method: edits              # Small edits anywhere, or new subtrees placed by blame in sampled games.
  crossover: 0.0             # The chance that a child takes a part from a second parent.
  repair: 0.6                # The chance that it gains a rule for one of its parent's faults.
  mutation: 1.0              # The chance that a child which was not repaired is mutated.
  own_operators: 0.2         # The chance of a plugged-in operator, if there is one.
  greedy: 0.5                # With facts: the share of repairs that are chosen greedily.
  fresh: 0.0                 # The chance that a child is a new random program instead.

  # How often crossover and mutation work on each part of a program, as weights.
  levels:
    context: 3.0             # Whole contexts and their conditions.
    instance: 3.0            # Instances and their cells.
    thread: 1.0              # Whole threads.
    step: 3.0                # Steps, their events and their priorities.

# When to stop, apart from `generations`. Whichever comes first ends the run.
stop:
  target: never-loses        # What to prove: optimal, secure, never-loses or always-wins; none to go on.
  size: 1                    # The target also needs this size or less.
  win_probability: null      # The target also needs this many wins.
  candidates: null           # Stop after this many programs were scored.
  seconds: null              # Stop after searching for this long.
