"""A board's rules, solver and alpha-beta search in compiled code. These load Numba."""
