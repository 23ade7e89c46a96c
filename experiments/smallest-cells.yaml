# The best tic-tac-toe player of each size whose rules list cells, by NSGA-II.
format: 1
generations: 6000
restart_after: 500
selection: {method: nsga2}
stop: {target: none, size: 45}
