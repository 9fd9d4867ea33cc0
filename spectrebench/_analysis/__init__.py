"""Measurements in, typed results out. No prose is written here, apart from errors.

`series` decides which values may be pooled, and `groups` reduces them to a panel of means for each
host and device. `compare` weighs each config against the baseline, for single series and for their
`summary`. `caveats`, `advice`, `factors` and `gate` then work from the `Analysis` that it returns.
"""
