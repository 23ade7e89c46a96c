"""Inventing formulas that tell good moves from bad ones, as new tests for a decision list.

`invention` is the way in. It has the small `trees` listed by `listing` and larger ones bred by
`breeding`, and `examples` rates them all. Nothing here knows a game, or makes a player.
"""
