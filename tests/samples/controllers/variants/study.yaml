format: 1
generations: 1
stop: {target: none}
variants:
  few: {population: 2}
  usual:
