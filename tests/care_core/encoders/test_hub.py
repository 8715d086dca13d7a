"""Weights that are in the cache load without the hub."""

import socket

import huggingface_hub
import pytest
from huggingface_hub import constants

from benchmarks.harness.samples import timm_folder, write_files
from care_core.cli.main import main
from care_core.encoders import hub
from care_core.encoders.devices import choose
from care_core.encoders.loading import load_encoder

NAME, REPOSITORY = "timm:test_vit.r160_in1k", "timm/test_vit.r160_in1k"
COMMITS = "a" * 40, "b" * 40


@pytest.fixture
def no_network(monkeypatch):
    def cut():
        monkeypatch.setattr(socket, "getaddrinfo", lambda host, *_, **__: pytest.fail(f"{host} was asked"))
        huggingface_hub.close_session()

    return cut


@pytest.fixture
def checksums(tmp_path, monkeypatch):
    """Of two commits in a new cache. The second is the repository's latest."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    folder = write_files(tmp_path / f"models--{REPOSITORY.replace('/', '--')}", {"refs/main": COMMITS[1].encode()})
    found = []
    for seed, commit in enumerate(COMMITS):
        (snapshot := folder / "snapshots" / commit).mkdir(parents=True)
        found.append(load_encoder(timm_folder(snapshot, "test_vit", seed), choose("cpu")).checksum)
    return found


def test_cached_weights_ask_no_server_and_a_pin_outlasts_an_upstream_change(checksums, no_network, monkeypatch):
    no_network()
    assert load_encoder(NAME, choose("cpu")).checksum == checksums[1]
    monkeypatch.setitem(hub.PINNED, REPOSITORY, ("model.safetensors", COMMITS[0]))
    assert load_encoder(NAME, choose("cpu")).checksum == checksums[0] != checksums[1]


def test_fetching_loads_the_pinned_files_and_asks_no_server_twice(no_network, monkeypatch, capsys):
    for repository, (name, commit) in hub.PINNED.items():
        assert commit in hub.weights_file(repository, name)
    no_network()
    monkeypatch.setattr("signal.signal", lambda *_: None)
    assert main(["fetch-weights"]) == 0
    assert capsys.readouterr().out.count("Fetched") == len(hub.PINNED)
