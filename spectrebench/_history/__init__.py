"""A machine through its updates."""
