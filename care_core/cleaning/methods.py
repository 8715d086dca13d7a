"""The methods by name, and the way in to all of them."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from care_core.cleaning.base import Estimate, Method, OnRound
from care_core.cleaning.calibrated import Calibrated
from care_core.cleaning.care import Care
from care_core.cleaning.copies.sets import Copies, as_items, with_copies
from care_core.cleaning.ibc import Ibc
from care_core.cleaning.problem import Problem
from care_core.encoders.devices.memory import must_fit
from care_core.models.training.model import Model
from care_core.models.training.setup import Setup, ignore
from care_core.schemas.methods import MethodName

METHODS: dict[MethodName, type[Method]] = {"calibrated": Calibrated, "care": Care, "ibc": Ibc}


@dataclass(frozen=True)
class Cleaned:
    problem: Problem  # With its neighbours and its copies.
    copies: Copies
    estimate: Estimate
    history: list[Tensor]  # The labelled images' labels [L]: as given, then after each epoch or round.
    model: Model | None  # Where the method leaves one.


@torch.no_grad()
@must_fit("Cleaning this dataset")
def clean(problem: Problem, setup: Setup, on_round: OnRound = ignore) -> Cleaned:
    """`on_round` is told of the given labels too."""
    history: list[Tensor] = []

    def record(labels: Tensor) -> None:
        history.append(labels)
        on_round(labels)

    record(problem.given[problem.labelled])
    grouped, copies = with_copies(problem)
    problem = replace(grouped, items=as_items(problem, copies.sets))  # By the groups that the user gave.
    method = METHODS[setup.config.method](setup, record).fit(problem)
    return Cleaned(problem, copies, method.estimate, history, method.model)
