"""How a process ended that is not Mayday's child. No library asks the kernel for that yet."""

import contextlib
import fcntl
import os
import struct
from pathlib import Path

# From linux/pidfd.h. The structure begins with the mask of what is asked for, and ends with the status.
_PIDFD_GET_INFO, _PIDFD_INFO_EXIT, _INFO = 0xC040FF0B, 1 << 3, struct.Struct("Q52xi")


def exit_status(pid: int, pidfd: int) -> int | None:
    """Returns the exit status, or minus the signal that ended the process.

    Before Linux 6.15 it is lost as soon as the parent has collected it, and the result is then None.
    """
    with contextlib.suppress(OSError, ValueError, IndexError):
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        if fields[0] == b"Z":
            return os.waitstatus_to_exitcode(int(fields[49]))
    with contextlib.suppress(OSError, ValueError):
        mask, status = _INFO.unpack(fcntl.ioctl(pidfd, _PIDFD_GET_INFO, _INFO.pack(_PIDFD_INFO_EXIT, 0)))
        if mask & _PIDFD_INFO_EXIT:
            return os.waitstatus_to_exitcode(status)
    return None
