"""The one short answer: what each kind of work loses, and what the configs mean."""
