"""The `care` command, and a service that it runs."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.harness.samples import write_files

CARE = str(Path(sys.executable).with_name("care"))


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


_PORTS_GIVEN = set()


def free_port():
    """Never one twice, since its server may not have taken it yet."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            if (port := listener.getsockname()[1]) not in _PORTS_GIVEN:
                _PORTS_GIVEN.add(port)
                return port


class Service:
    """`care serve`, started in a folder that holds a user's own app.py and worker.py."""

    def __init__(self, folder, care=CARE, **settings):
        self.folder, self.care, self.port = folder, care, 0
        self.environment = os.environ | {
            f"CARE_{name.upper()}": str(value) for name, value in ({"data_dir": folder / "data"} | settings).items()
        }
        write_files(folder, dict.fromkeys(["app.py", "worker.py"], b"raise SystemExit('a user module ran')"))
        self.start()

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [self.care, "serve", "--port", str(self.port)],
                cwd=self.folder,
                env=self.environment,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        found = re.search(r"http://127\.0\.0\.1:(\d+)", self.process.stdout.readline())
        assert found, self.log
        self.url, self.port = found[0], int(found[1])

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        self.process.communicate(timeout=30)
        return self.process.returncode

    @property
    def log(self):
        return (self.folder / "log").read_text()
