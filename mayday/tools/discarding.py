"""A small program that empties a daemon's output file until the daemon ends. It goes on if Mayday stops.

Its standard input is that file. The daemon inherited a lock on it, which the kernel frees as the last holder ends.
"""

import fcntl
import os
import threading
import time


def keep_empty() -> None:
    while True:
        if os.fstat(0).st_size:
            os.ftruncate(0, 0)
        time.sleep(1)


if __name__ == "__main__":
    threading.Thread(target=keep_empty, daemon=True).start()
    fcntl.flock(0, fcntl.LOCK_EX)
