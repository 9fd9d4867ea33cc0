"""Sentences, warnings, tables, charts and the report, all made from typed results."""
