# NSGA-II on errors against size, with rules that list cells. The whole front is saved.
format: 1
generations: 6000
restart_after: 500
selection: {method: nsga2}
stop: {target: none, size: 45}
