"""The scorer: labels and results against the true labels. Figures are in percent."""

from dataclasses import replace

import numpy as np
import torch

from benchmarks.data.families import SHOTS, Trial
from care_core.arrays.pipeline import Result, run_stages
from care_core.cleaning.problem import Problem
from care_core.models.training.setup import Setup
from care_core.schemas.config import JobConfig

LARGE_CLASS, ANSWERS = 30, 100

Figures = dict[str, float]


def percent(flags: np.ndarray) -> float:
    return 100 * float(flags.mean()) if len(flags) else 0.0


def tail_of(sizes: np.ndarray) -> np.ndarray:
    """Whether each class is among the rarest 30%."""
    return np.argsort(np.argsort(-sizes, kind="stable")) >= round(0.7 * np.count_nonzero(sizes))


def calibration_error(chances: np.ndarray, happened: np.ndarray) -> float:
    """In ten bins."""
    gaps = np.bincount((10 * chances).astype(int).clip(max=9), chances - happened)
    return 100 * float(np.abs(gaps).sum()) / max(1, len(chances))


def score_labels(trial: Trial, labels: np.ndarray) -> Figures:
    """Of any tool's labels for the training images."""
    truth, given = trial.truth[trial.train], trial.given[trial.train]
    wrong, sizes = labels != truth, np.bincount(truth, minlength=len(trial.images.classes))
    is_tail = tail_of(sizes)
    right_before, right_after = (np.bincount(truth[one == truth], minlength=len(sizes)) for one in (given, labels))
    large = (sizes >= LARGE_CLASS) & (right_before > 0)
    figures = {
        "wrong_before": percent(given != truth),
        "wrong_after": percent(wrong),
        "tail_wrong_before": percent((given != truth)[is_tail[truth]]),
        "tail_wrong_after": percent(wrong[is_tail[truth]]),
        "tail_images": float(is_tail[truth].sum()),
        "wrong_among_tail_labels": percent(wrong[is_tail[labels]]),
        "worst_class_loss": 100 * float((1 - right_after[large] / right_before[large]).max(initial=0)),
    }
    if trial.shown is not None:
        votes = np.eye(len(sizes))[given].reshape(-1, SHOTS, len(sizes)).sum(1)
        winners = (votes == votes.max(1, keepdims=True))[trial.shown]  # A tie is settled by lot.
        figures["wrong_by_majority"] = percent(1 - winners[np.arange(len(truth)), truth] / winners.sum(1))
    return figures


def score_result(trial: Trial, result: Result) -> Figures:
    """Also of the actions, the confidence and the report."""
    train, report = trial.train, result.report
    actions, wrong = result.actions[train], (result.labels != trial.truth)[train]
    duplicates = np.concatenate([one.rows for one in result.findings if one.kind.endswith("duplicate")])
    copies = np.isin(np.arange(len(train)), duplicates)[train]
    confidence, right = result.confidence[train], (result.suggested == trial.truth)[train]
    figures = score_labels(trial, result.labels[train]) | {
        "wrong_among_relabel": percent(wrong[actions == "relabel"]),
        "wrong_among_keep": percent(wrong[actions == "keep"]),
        "review_rows": percent(actions == "review"),
        "sure_changes": 100 * report.actions["relabel"] / max(1, report.changed),
        "dropped_copies": percent((actions == "drop") & copies),
        "dropped_others": percent((actions == "drop") & ~copies),
        "calibration_error": calibration_error(confidence, right),
        "estimate": 100 * report.estimated_noise_rate,
        "low": 100 * report.estimated_noise_range[0],
        "high": 100 * report.estimated_noise_range[1],
    }
    if scores := report.evaluation and report.evaluation.model:
        figures["test_accuracy"] = 100 * scores["all"].accuracy
    return figures


def run(problem: Problem) -> Result:
    return run_stages(problem, Setup(JobConfig()), adapter=False)


def measure(trial: Trial, problem: Problem) -> Figures:
    return score_result(trial, run(problem))


def with_answers(trial: Trial, problem: Problem, seed: int) -> Problem:
    """As after a spot check, with the true labels for answers."""
    rows = np.random.default_rng(seed).choice(np.flatnonzero(trial.train), ANSWERS, replace=False)
    asked = torch.isin(problem.rows, problem.rows.new_tensor(rows))
    given = torch.where(asked, problem.given.new_tensor(trial.truth), problem.given)
    return replace(problem, given=given, original=problem.given, verified=asked, reviewed=asked, answered=asked)
