"""A machine through its updates: `history`, with its steps and drifts, its nightly gate and its chart."""
