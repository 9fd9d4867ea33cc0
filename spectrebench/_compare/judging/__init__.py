"""Each config against the baseline, and the gate."""
