"""Works out the report's figures, and whether cleaning helped."""

from care_core.reports.figures import build_report
from worker.stages.state import JobState


def run(state: JobState) -> None:
    state.report = build_report(state.cleaned, state.audited, state.config.seed, state.model, state.inputs.truth)
    state.describe_run()
