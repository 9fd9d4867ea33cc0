"""One finished view of a comparison: plain records, with labels, serial numbers and redaction already applied.

`building` makes it. Every text that comes from the measurements passes through `Names` on its way in, and `wording`
writes every sentence of the answer. Forms and charts import only `records` and `phrases`, and only lay the view out.
"""
