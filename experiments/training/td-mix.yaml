# Temporal-difference learning against a teacher that mixes random and tactical moves.
format: 1
method: td-mix
