# An optimal tic-tac-toe player from the grammar of the config paper, by our search for cells.
format: 1
grammar:
  {contexts: 10, instances: 9, slots: 9, threads: 5, waits: 2, events: 4, priorities: 11,
   symmetry: false, conditions: false}
