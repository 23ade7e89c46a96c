"""What a call is about: a game and its players, or a plant and its controllers.

Each kind has a `Subject`, which loads, verifies, compares, explains and exports its programs, and a
`Task`, which is what a run needs of it besides the search. `choosing` tells the kinds apart, so the
API, the commands, runs and batches need not.
"""
