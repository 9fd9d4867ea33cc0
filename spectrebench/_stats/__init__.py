"""Arrays in, numbers out.

A `panel` holds one mean for each series and sample. `contrast` weighs configs against each other on the
strongest basis that the samples allow, `borrowing` steadies its standard errors, and `inference`
adds intervals, p-values and verdicts.
"""
