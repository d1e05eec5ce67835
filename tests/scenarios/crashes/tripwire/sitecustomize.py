"""On PYTHONPATH, it kills a process's whole group just as the process opens a watched file for the Nth write."""

import os
import signal
import sys

_root, _left = os.environ["TRIPWIRE_ROOT"], int(os.environ["TRIPWIRE_WRITE"])


def _trip(event, arguments):
    global _left
    if event == "open" and str(arguments[0]).startswith(_root) and arguments[2] & os.O_WRONLY:
        _left -= 1
        if _left == 0 and not os.path.exists(f"{_root}/run/tripped"):
            os.mkdir(f"{_root}/run/tripped")
            os.killpg(0, signal.SIGKILL)


sys.addaudithook(_trip)
