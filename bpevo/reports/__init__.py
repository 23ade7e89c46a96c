"""Results for a reader.

A result is put into words once, as the `blocks` that `results` picks for its type. The modules in
`media` draw blocks for a terminal, a page or a paper, and know no kind of result.
"""
