format: 1                    # The version of this file's format.
name: controller             # Names the run folder and the champion.
plant: {name: depot.py, fingerprint: 2-408040dd7f5295c9} # Set by a run: the plant's name and fingerprint.
max_states: 2000000          # The most states that may be listed.
seed: 1                      # The same seed gives the same run.
population: 3                # Programs in each generation.
restart_after: 300           # Start again after this many generations without progress; 0 for never.
generations: 2               # Stop after this many generations.
checkpoint_seconds: 5.0      # How often the search is saved.
simplify: true               # Take out of the champion all that it does not need.
start_from: []               # Controller files to join the first generation.
plugins: []                  # Set by a run: the functions plugged in from Python.
plugin_digests: []           # Set by a run: digests of those functions.

# Which programs can be evolved.
grammar:
  rules: blocks              # Rules that block a plant's events.
  contexts: 10000            # The most rules in a controller.
  lookahead: false           # Rules may read the context as an event would leave it.
  hide: [leave]              # Entities, events and groups that no sensor reports.

# What counts as better.
fitness:
  size_cost: 0.0002          # The cost of each unit of size, against that of wrong decisions.
  weight_rise: 0.3           # Each generation, the leader's faults weigh this much more.
  weight_decay: 0.005        # The share of extra weight lost each generation.
  weighting: relative        # A fault's cost rises by a share of its chance (relative), or like the others'.
  scale: linear              # The cost of size is added to that of the faults (linear), or to its log.
  size_half_life: 0          # Generations in which size_cost halves; 0 for never.

# Who gets to breed.
selection:
  method: best               # tournament, lexicase, nsga2 (errors against size), or best (the elite breeds).
  tournament_size: 5         # How many compete for each place.
  elitism: 1                 # How many of the best survive unchanged.

# How offspring differ from their parents.
variation:
  crossover: 0.0             # The chance that a child takes a part from a second parent.
  repair: 0.8                # The chance that it gains a rule for one of its parent's faults.
  mutation: 1.0              # The chance that a child which was not repaired is mutated.
  own_operators: 0.2         # The chance of a plugged-in operator, if there is one.
  greedy: 0.5                # For games only.
  fresh: 0.0                 # The chance that a child is a new random program instead.

# When to stop, apart from `generations`. Whichever comes first ends the run.
stop:
  target: none               # optimal: a controller that is safe, nonblocking and maximal. none: go on.
  size: null                 # The target also needs this size or less.
  patience: 14               # At the target, go on until this many generations gain nothing.
  candidates: null           # Stop after this many programs were scored.
  seconds: null              # Stop after searching for this long.
