"""The public functions and their results. Each joins a typed result to its words and charts."""
