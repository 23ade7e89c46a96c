"""The kernel: the compiled engine for player files on boards.

`kernel`, `walk` and `tables` walk a player that lists cells through a solved board. `layers`,
`bids` and `move_facts` walk any player file without a solution, and `pairs` walks two. `faults` and
`simulator` serve the search for players that list cells.
"""
