"""Child processes that end with their parent, however it ends."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from care_core.service.settings import Settings


def spawn(settings: Settings, module: str, *arguments: str, stdout: int | None = None) -> subprocess.Popen[bytes]:
    """Starts a module that calls `when_parent_ends`. Closing the child's `stdin` has the same effect as ending."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],  # -P: the current folder may hold a user's own worker.py.
        stdin=subprocess.PIPE,
        stdout=stdout,
        env=settings.environment(),
        # Ctrl-C reaches the parent alone, which stops its children in order. A new session would do that too, but
        # Linux shares the cores equally between sessions, whatever their niceness.
        process_group=0,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # The same on Windows.
    )


def when_parent_ends(action: Callable[[], object]) -> None:
    # On Windows, a pending read of standard input stalls whatever else touches it, such as starting a process.
    pipe = os.dup(sys.stdin.fileno())
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), sys.stdin.fileno())

    def watch() -> None:
        os.read(pipe, 1)
        action()

    threading.Thread(target=watch, daemon=True).start()


def stop_in_order() -> None:
    """Has the main thread run this process's handler of SIGTERM."""
    if sys.platform == "win32":  # There, `os.kill` would end the process at once.
        signal.raise_signal(signal.SIGTERM)
    else:
        os.kill(os.getpid(), signal.SIGTERM)
