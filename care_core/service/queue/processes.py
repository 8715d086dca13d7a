"""Child processes that end with their parent, however it ends."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable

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
    )


def when_parent_ends(action: Callable[[], object]) -> None:
    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        action()

    threading.Thread(target=watch, daemon=True).start()
