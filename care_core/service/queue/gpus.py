"""Whether this machine has a GPU that works, for processes that load no torch."""

import logging
import shutil
import subprocess
import sys

from care_core.errors import ModelError
from care_core.service.settings import Settings

PROOF_SECONDS = 120

_PROOF = """
import sys
from care_core.encoders.devices import choose
try:
    print(choose(sys.argv[1]).device.type)
except Exception as error:
    sys.exit(str(error))
"""

log = logging.getLogger(__name__)


def may_have_gpu(settings: Settings) -> bool:
    """A first look, since asking torch takes seconds."""
    if settings.device != "auto":
        return settings.device != "cpu"
    return sys.platform == "darwin" or shutil.which("nvidia-smi") is not None


def has_gpu(settings: Settings) -> bool:
    """Asks torch, in a process that a bad driver may crash. Raises if the settings name a GPU that does not work."""
    if not may_have_gpu(settings):
        return False
    command = [sys.executable, "-P", "-c", _PROOF, settings.device]
    try:
        proof = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=PROOF_SECONDS)
        if not proof.returncode and proof.stdout.split()[-1] != "cpu":
            return True
        cause = proof.stderr.strip().rpartition("\n")[2] or "torch finds no GPU that works."
    except subprocess.TimeoutExpired:
        cause = f"The GPU did not answer within {PROOF_SECONDS} seconds."
    if settings.device != "auto":
        raise ModelError(cause)
    log.warning("This worker uses the CPU. %s", cause)
    return False
