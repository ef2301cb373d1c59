"""End a helper process when the driver ends, even by SIGKILL."""

import os
import sys
import threading


def end_with_parent() -> None:
    """The driver holds the other end of standard input, and the system closes it when the driver ends."""

    def wait() -> None:
        while os.read(sys.stdin.fileno(), 1024):
            pass
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()
