"""A model of what protects an x86 machine, which `recommend` reasons on.

`flaws` lists each flaw and the modes that its mitigation can be in, and `processors` says which CPUs can have it.
`protection` reads a state into those modes. `parameters` foretells the protection after a reboot with further
parameters, and `exposure` says what that leaves open. `decisions` drops a mitigation only where the foretold
protection leaves nothing more open, and `remedies` finds the words that caused a lack.
"""
