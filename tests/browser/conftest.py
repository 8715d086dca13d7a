from contextlib import ExitStack

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.harness.processes import Service, until
from benchmarks.performance.synthetic_job import fill
from care_core.service.settings import Settings
from care_core.service.storage.store import Store
from tests.browser.support import WIDE, Watch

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
def visit(browser, service, watch):
    """Opens a page in a browser of its own.

    Each fails its test on a console error that the test did not expect, and on any request to another host.
    """
    with ExitStack() as stack:

        def new_page(**options):
            context = stack.enter_context(browser.new_context(**{"base_url": service.url, "viewport": WIDE} | options))
            return watch.over(context.new_page())

        yield new_page
        watch.check()


@pytest.fixture
def page(visit):
    return visit()


@pytest.fixture
def verdicts(api, job, page):
    """Waits until the server holds these verdicts, in the grid's order."""

    def stored():
        page.wait_for_timeout(20)
        items = api.get(f"jobs/{job}/review", params={"decided": True, "limit": 1000}).json()["items"]
        return [item["decision"]["verdict"] for item in items]

    return lambda *expected: until(lambda: stored() == list(expected), 20)
