"""One way each to reach a config. `method` has the interface, and `registry` lists the ways."""
