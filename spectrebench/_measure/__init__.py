"""Taking measurements: `run`, `experiment`, `cost` and `write_plan`.

`workloads` has a driver for each tool, `boot` each way to bring a machine into a config, and `loop` joins them.
"""
