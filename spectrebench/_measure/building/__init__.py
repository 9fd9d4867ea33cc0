"""`cost --build`: the user's project under each config's flags, with the proof that those reached the code that runs.

`builds` is the entry. `wrapper` reaches every compile, `workplace` keeps the user's folder out of reach, `sampling` and
`what_ran` find where the program spends its time, and `layouts` moves its code about.
"""
