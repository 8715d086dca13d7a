import signal

import pytest

from care_core.cli.main import main
from tests.adapters import train


@pytest.fixture(scope="session")
def adapter(tmp_path_factory, tiny_clip):
    return train(tmp_path_factory.mktemp("adapter") / "adapter", [tiny_clip], {"crimson": "red"}).path


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs `care` in this process, in the test's folder. Gives the exit code, the output and the errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    return lambda *arguments: (main(list(map(str, arguments))), *capsys.readouterr())
