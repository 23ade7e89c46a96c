format: 1
game: connect-four:columns=3,rows=3,connect=3
generations: 3
population: 4
simplify: false
grammar: {rules: facts, answers: true, blocks: true}
stop: {target: never-loses, size: 1}
variants:
  drawn: {grammar.families: drawn, fitness.below_floor: sample, fitness.floor: 0.05}
  horizon: {fitness.horizon: 1}
