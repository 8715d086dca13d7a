from contextlib import suppress
from itertools import product

import pytest

from care_core.errors import InputError
from care_core.schemas.config import PAPER, SUPPLIED_FILES, JobOptions
from care_core.service.datasets import datasets
from care_core.service.db.tables import Dataset, Upload
from care_core.service.jobs import jobs

# The options that imply others or are implied, with every value that matters to that.
LINKED = {
    "recipe": ["paper"],
    "method": ["calibrated", "care", "ibc"],
    "tuning": ["head", "adaptformer"],
    "epochs": [20, 40],
    "preset": ["balanced", "fast"],
    "encoders": [[], PAPER["encoders"]],
}
OTHERS = {
    "batch_size": 8,
    "learning_rate": 0.5,
    "folds": 3,
    "seed": 1,
    "webhook": "http://localhost:1/done",
    "rule": "equations",
    "experts": ["text"],
    "base_weight": 0,
    "k_form": "constant",
    "k_values": [2],
    "loss": "plain",
    "class_vectors": {"a": [1]},
    "predictions": {"a.png": {"a": 1}},
    "truth": {"a.png": "a"},
    "descriptions": {"a": "an a"},
    "templates": ["{}"],
    "class_map": {"a": "b"},
    "min_confidence": 0.5,
    "suggest_only": True,
    "protected_classes": ["a"],
    "verified": ["a"],
    "groups": {"g": ["a"]},
}
FILES = dict.fromkeys(SUPPLIED_FILES, "file1")


@pytest.fixture
def again(store):
    store.settings.webhook_hosts, store.settings.webhook_secret = ["localhost:1"], "no job of these is ever run"
    dataset = datasets.create(store, Dataset(name="a", status="succeeded"))
    with store.db.write() as session:
        session.add(Upload(id="file1", name="own.npz", dataset_id=dataset.id))
    return lambda config, **changes: jobs.changed_options(store, jobs.create(store, dataset.id, config).id, changes)[1]


def test_a_repeat_resolves_to_the_same_options(again):
    assert LINKED.keys() | OTHERS.keys() | FILES.keys() == JobOptions.model_fields.keys()
    configs = [JobOptions(recipe="paper", **OTHERS), JobOptions(**FILES)]
    for values in product(*([None, *values] for values in LINKED.values())):
        with suppress(InputError):
            configs.append(JobOptions.checked(**{k: v for k, v in zip(LINKED, values, strict=True) if v is not None}))
    distinct = {config.model_dump_json(): config for config in configs}
    assert len(distinct) > 90
    for config in distinct.values():
        assert again(config).model_dump() == config.model_dump()
        assert again(config, seed=7).model_dump() == config.model_dump() | {"seed": 7}


@pytest.mark.parametrize(
    ("first", "changes"),
    [
        ({}, {"method": "ibc"}),
        ({}, {"recipe": "paper"}),
        ({"method": "ibc"}, {"method": "care"}),
        ({"epochs": 7}, {"method": "ibc"}),
        ({"recipe": "paper"}, {"recipe": "default"}),
        ({"recipe": "paper", "tuning": "head"}, {"preset": "fast"}),
    ],
)
def test_a_change_brings_what_it_implies_and_keeps_what_was_chosen(again, first, changes):
    assert again(JobOptions(**first), **changes).model_dump() == JobOptions(**first | changes).model_dump()
