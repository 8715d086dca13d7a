import os
import shutil
import signal

import pytest
from hypothesis import settings as hypothesis_settings

from benchmarks.harness.samples import clip_folder
from care_core.datasets.images.pixel_limit import lift_pillows_limit
from care_core.service.settings import Settings
from care_core.service.storage.store import Store

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis_settings.load_profile("seeded")
lift_pillows_limit()
# A script's background jobs ignore Ctrl-C, and so would the servers that the tests stop with it.
signal.signal(signal.SIGINT, signal.default_int_handler)

for name in [name for name in os.environ if name.startswith("CARE_")]:
    del os.environ[name]  # A developer's own store must never be a test's.


def pytest_collection_modifyitems(items):
    """The slowest files go first, so that no core waits for another at the end."""
    items.sort(key=lambda item: item.path.parent.name != "end_to_end")


@pytest.fixture(autouse=True)
def data_dir(tmp_path, monkeypatch):
    monkeypatch.setenv("CARE_DATA_DIR", str(tmp_path / "data"))
    return tmp_path / "data"


@pytest.fixture
def store(data_dir):
    store = Store(Settings())
    store.prepare()
    return store


@pytest.fixture(scope="session")
def program():
    """Finds a program. Without it, a test skips, except in CI."""

    def find(name, folders=None):
        if path := shutil.which(name) or (folders and shutil.which(name, path=os.pathsep.join(map(str, folders)))):
            return path
        return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")

    return find


@pytest.fixture(scope="session")
def model_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture(scope="session")
def tiny_clip(model_dir):
    """The name of an untrained CLIP in a local folder: enough to tell colours apart, and to test the plumbing."""
    return clip_folder(model_dir / "tiny-clip")
