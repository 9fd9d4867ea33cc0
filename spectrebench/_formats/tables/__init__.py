"""Users' own tables.

`grids` gives a file's cells, and `blocks` finds the headers and rows among them. `shape` then decides, once, what
each column means, with the help of `vocabulary`. `melting` turns the figures into long rows, and `reader` joins it up.
"""
