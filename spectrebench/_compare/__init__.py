"""Measurements in, typed results out. No prose is written here, apart from errors.

`sorting` decides which values may be pooled, and reduces them to a panel of means for each host and device.
`comparing` weighs each config against the baseline. `caveats`, `causes` and `recommend` work from the `Analysis` that
it returns, `answering` picks the short answer, and `findings` gathers them all for a reader. `history`
follows one machine through time.
"""
