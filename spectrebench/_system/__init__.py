"""A machine's mitigation state, and the catalogue of mitigations."""
