"""Sorting measurements into groups, series and samples."""
