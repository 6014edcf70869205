"""What perfrig writes to a terminal."""

import contextlib
import fcntl
import os
import pty
import struct
import termios
from concurrent.futures import ThreadPoolExecutor

from rig import perfrig


def read_all(descriptor):
    """A terminal passes text on in pieces, and gives an error once its other side has closed."""
    shown = b""
    with open(descriptor, "rb", buffering=0) as screen, contextlib.suppress(OSError):
        while more := screen.read(4096):
            shown += more
    return shown.decode().replace("\r\n", "\n")


def at_terminal(*args, columns=80, streams=("stdout", "stderr"), env=None, **options):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    with ThreadPoolExecutor() as reader:
        shown = reader.submit(read_all, ours)
        try:
            perfrig(*args, env={"TERM": "xterm", "NO_COLOR": "1", **(env or {})},
                    **dict.fromkeys(streams, theirs), **options)
        finally:
            os.close(theirs)
        return shown.result()
