"""Cleans a trial of the families, and scores it against its true labels. Figures are in percent."""

import time
from dataclasses import replace

import numpy as np
import torch

from benchmarks.data.families import SHOTS, Trial
from benchmarks.quality.runs import Figures
from care_core.arrays.pipeline import Result, run_stages
from care_core.cleaning.problem import Problem
from care_core.models.training.setup import Setup
from care_core.schemas.config import JobConfig

LARGE_CLASS, ANSWERS = 30, 100


def percent(flags: np.ndarray) -> float:
    return 100 * float(flags.mean()) if len(flags) else 0.0


def run(problem: Problem) -> Result:
    return run_stages(problem, Setup(JobConfig()), adapter=False)


def measure(trial: Trial, problem: Problem) -> Figures:
    started = time.perf_counter()
    cleaned = run(problem)
    seconds, train, report = time.perf_counter() - started, trial.train, cleaned.report
    truth, given, labels = trial.truth[train], trial.given[train], cleaned.labels[train]
    actions, wrong, sizes = np.array(cleaned.actions)[train], labels != truth, np.bincount(truth)
    tail = (np.argsort(np.argsort(-sizes, kind="stable")) >= round(0.7 * np.count_nonzero(sizes)))[truth]
    right_before, right_after = (np.bincount(truth[one == truth], minlength=len(sizes)) for one in (given, labels))
    large = (sizes >= LARGE_CLASS) & (right_before > 0)
    copies = np.isin(
        np.arange(len(train)), np.concatenate([one.rows for one in cleaned.findings if one.kind.endswith("duplicate")])
    )[train]
    figures = {
        "wrong_before": percent(given != truth),
        "wrong_after": percent(wrong),
        "tail_wrong_before": percent((given != truth)[tail]),
        "tail_wrong_after": percent(wrong[tail]),
        "worst_class_loss": 100 * float((1 - right_after[large] / right_before[large]).max(initial=0)),
        "wrong_among_relabel": percent(wrong[actions == "relabel"]),
        "wrong_among_keep": percent(wrong[actions == "keep"]),
        "review_rows": percent(actions == "review"),
        "dropped_copies": percent((actions == "drop") & copies),
        "dropped_others": percent((actions == "drop") & ~copies),
        "estimate": 100 * report.estimated_noise_rate,
        "low": 100 * report.estimated_noise_range[0],
        "high": 100 * report.estimated_noise_range[1],
        "seconds": seconds,
    }
    if trial.shown is not None:
        votes = np.eye(len(trial.images.classes))[given].reshape(-1, SHOTS, len(trial.images.classes)).sum(1)
        winners = (votes == votes.max(1, keepdims=True))[trial.shown]  # A tie is settled by lot.
        figures["wrong_by_majority"] = percent(1 - winners[np.arange(len(truth)), truth] / winners.sum(1))
    return figures


def with_answers(trial: Trial, problem: Problem, seed: int) -> Problem:
    """As after a spot check, with the true labels for answers."""
    rows = np.random.default_rng(seed).choice(np.flatnonzero(trial.train), ANSWERS, replace=False)
    asked = torch.isin(problem.rows, problem.rows.new_tensor(rows))
    given = torch.where(asked, problem.given.new_tensor(trial.truth), problem.given)
    return replace(problem, given=given, original=problem.given, verified=asked, reviewed=asked, answered=asked)
