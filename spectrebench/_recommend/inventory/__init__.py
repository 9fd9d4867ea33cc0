"""What `recommend` finds lacking, for many hosts at once.

`hosts` reads their states, `groups` puts together those that lack the same, and `words` fits that on a screen.
"""
