# Temporal-difference learning by self-play, from a table of zeros.
format: 1
method: td-self-play
