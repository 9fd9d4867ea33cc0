"""Which mitigations may safely go, and which are lacking: `recommend`."""
