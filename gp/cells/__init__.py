"""The search for rules that list a board's cells, which also holds the published method.

`grammar` draws programs, `variation`, `blame` and `repair` change them, the kernel scores them in
`fitness`, and `problem` joins these to the loop.
"""
