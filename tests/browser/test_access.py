import httpx2
import pytest
from playwright.sync_api import expect

from care_core.service.accounts import keys
from tests.browser.support import check_view, click, press


@pytest.fixture
def remote(page, watch, service):
    """The page as a proxy would pass it on, so that the service asks for a key."""
    page.set_extra_http_headers({"X-Real-IP": "192.0.2.1"})
    watch.expect_failed_request("401")
    yield page
    keys.reset(service.store)


def sign_in(page, key):
    page.get_by_label("API key").fill(key)
    press(page, "Enter")


def test_signing_in_to_an_empty_page_that_offers_the_demo(remote, service, job):
    page, key = remote, keys.create(service.store, "tester")
    page.goto("/")
    sign_in(page, "care_wrong")
    expect(page.get_by_role("alert")).to_have_text("This key is not known, or was revoked.")
    check_view(page)
    sign_in(page, key)
    expect(page.get_by_role("navigation", name="Service")).to_contain_text("tester")
    expect(page.get_by_role("button", name="Try the demo")).to_be_visible()
    assert key not in page.evaluate("JSON.stringify([document.cookie, localStorage, sessionStorage, location.href])")
    check_view(page)

    click(page, "Try the demo")
    expect(page.get_by_role("table", name="classes")).to_contain_text("zero")
    click(page, "Sign out")
    sign_in(page, key)
    expect(page.get_by_role("table", name="classes")).to_contain_text("zero")

    keys.revoke(service.store, "tester")
    page.get_by_role("link", name="Datasets").click()
    expect(page.locator("h1")).to_have_text("Sign in")


def test_a_server_that_is_away_is_named_and_can_be_asked_again(page, watch):
    watch.expect_failed_request("ERR_FAILED")
    page.route("**/v1/**", lambda route: route.abort())
    page.goto("/")
    expect(page.get_by_text("The server cannot be reached.")).to_be_visible()
    page.unroute("**/v1/**")
    click(page, "Try again")
    expect(page.get_by_text("Drop an archive or a folder here")).to_be_visible()


def test_the_page_is_served_under_a_strict_policy_and_only_from_its_folders(service):
    policy = httpx2.get(service.url).headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    for path in ("page/%2e%2e/main.py", "report/%2e%2e/document.py", "page/missing.js"):
        assert httpx2.get(f"{service.url}/assets/{path}").status_code == 404
