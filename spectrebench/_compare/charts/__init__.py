"""The drawing behind `spectrebench.plots` and the report."""
