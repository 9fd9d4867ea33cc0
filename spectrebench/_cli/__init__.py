"""The command line: arguments, printing and exit codes.

This file loads almost nothing, so that Ctrl-C is caught from the first moment. Each command imports the
library only when it runs, so that help is quick.
"""

import gc
import os
import signal
import sys


def start() -> None:
    """`main` in a process of its own."""
    # Sweeping the libraries' objects would take a quarter of the time.
    gc.set_threshold(1_000_000)
    try:
        from spectrebench._cli.app import main

        main()
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        gc.freeze()
        _drop_unwritable_output()


def _drop_unwritable_output() -> None:
    """Or else Python tries again at exit, and complains."""
    try:
        if sys.stdout:
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
