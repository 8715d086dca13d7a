"""Where the stages of a job on boxes differ. Otherwise each box is cleaned as an image is."""

import numpy as np

from care_core.audit import boxes
from care_core.audit.running import audit as run_audit
from worker.stages import load as loading
from worker.stages.state import JobState


def load(state: JobState) -> None:
    loading.run(state)
    numbers: dict[str, int] = {}
    places = (item.box[1:7] for item in state.items if item.box)
    state.inputs.columns["boxes"] = np.fromiter(places, np.dtype((np.float32, 6)), len(state.items))
    state.inputs.columns["files"] = np.array([numbers.setdefault(item.file, len(numbers)) for item in state.items])


def audit(state: JobState) -> None:
    state.audited = run_audit(state.cleaned, state.config, boxes.CHECKS)
