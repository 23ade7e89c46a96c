"""The search for a controller: a few rules that block just what the supremal supervisor does.

`choosing` finds the table of decisions to match, and `features` the terms that rules may use.
`growing` makes one rule, `variation` changes a set of them, and `problem` joins these to the loop.
"""
