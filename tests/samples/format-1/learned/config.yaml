format: 1                    # The version of this file's format.
name: td-mix                 # Names the folder and the player.
game: {format: 1, name: ring, cells: 5, lines: [[1, 2], [2, 3], [3, 4], [4, 5], [5, 1]]} # The game. It must be one that can be solved.
first: X                     # Who opens: X, O or both. The learner is O.
seed: 1                      # The same seed gives the same table.
method: td-mix               # q-learning or td-mix against the teacher, or td-self-play.
start: zero                  # First values: zero, random from -1 to 1, or tcd (triplet coverage).
learning_rate: 0.1           # How far a value moves towards its target.
exploration: 0.1             # The share of the learner's moves that are random.
methodical: 0.5              # The share of the teacher's moves that are not random.
teacher: tactical            # Those moves: tactical (win at once, else allow no win at once) or optimal.
games: 100                   # Stop after this many games.
check_every: 1000            # Games between two verifications.
stop: never-loses            # Also stop when it never-loses, is optimal, or is stable; or none.
stable_games: 20000          # Stable: the number of games to look back on.
stable_variance: 1.0e-08     # Stable: the most variance in the running win and draw rates.
