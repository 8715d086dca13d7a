import os
import subprocess
import sys
from pathlib import Path


def test_on_simulated_gpus():
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", Path(__file__).with_name("on_simulated_gpus.py")]
    plain = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}  # The plugins take seconds to import.
    run = subprocess.run(command, capture_output=True, text=True, env=plain)
    assert run.returncode == 0, run.stdout + run.stderr
