"""Bring targets, workloads, formats and the store together: probe, run, import and experiment."""
