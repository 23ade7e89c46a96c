# One Connect Four player that never loses on four small boards, whoever opens.
format: 1
game:
  - connect-four:columns=5,rows=4
  - connect-four:columns=4,rows=4
  - connect-four:columns=4,rows=5
  - connect-four:columns=4,rows=6
first: both
generations: 100000
grammar: {rules: facts, ties: [most lines_through]}
stop: {target: never-loses}
