"""Measurements in, frames out.

`groups` sorts the values into series and `panel` reduces them to one mean for each series and turn.
`contrast` weighs configs against each other on the strongest basis that the turns allow, for single
series and, through `summary`, for their geometric mean. `inference` adds intervals and verdicts.
"""
