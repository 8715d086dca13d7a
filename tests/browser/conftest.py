import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.harness.processes import Service
from benchmarks.performance.synthetic_job import fill
from care_core.service.settings import Settings
from care_core.service.storage.store import Store
from tests.browser.support import Watch

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser(program):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)


@pytest.fixture(scope="package")
def service(browser, tmp_path_factory, model_dir):
    service = Service(tmp_path_factory.mktemp("service"), model_dir=model_dir)
    service.store = Store(Settings(data_dir=service.folder / "data"))
    yield service
    service.stop()


@pytest.fixture
def api(service):
    with httpx2.Client(base_url=f"{service.url}/v1", timeout=30) as client:
        yield client


@pytest.fixture
def job(service):
    """The id of a finished job with 150 images in 12 classes."""
    return fill(service.store, 150, 12)


@pytest.fixture
def watch(service):
    return Watch(service.url)


@pytest.fixture
def page(browser, service, watch):
    """Fails its test on a console error that the test did not expect, and on any request to another host."""
    with browser.new_context(base_url=service.url, viewport={"width": 1280, "height": 800}) as context:
        yield watch.over(context.new_page())
        watch.check()
