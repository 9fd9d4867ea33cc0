"""What every layer shares: the measurements table, units, workload names, verdicts and errors."""
