"""One module for each benchmark tool: prepare, command line, clean up. Suites are data."""
