"""Which mitigation is responsible."""
