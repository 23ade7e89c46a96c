"""The search for decision lists: rules over the facts of a move, of which the first match decides.

`vocabulary` has the genome, `operators` varies it, and `problem` joins them to the loop. They know
a game only through a `judge`: `boards` walks a board as far as needed, `tables` any solved game.
"""
