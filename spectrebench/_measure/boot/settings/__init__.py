"""The kinds of setting that a config can hold. A new kind takes one file here, and its key in `config.py`."""
