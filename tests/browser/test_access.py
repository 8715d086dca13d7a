import re
import subprocess
from pathlib import Path
from random import Random

import httpx2
import pytest
from playwright.sync_api import expect

from app.middleware.access import COOKIE
from benchmarks.harness.processes import free_port
from benchmarks.harness.samples import colour_files, zipped
from benchmarks.harness.servers import Server, listens
from benchmarks.performance.synthetic_job import fill
from care_core.service.accounts import keys
from tests.browser.support import check_view, click, download, press, rows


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


@pytest.fixture
def proxy(program, service, watch, tmp_path):
    """The address of nginx, set up as the manual has it, with a certificate made on the spot."""
    manual = (Path(__file__).parents[2] / "docs/guides/deploy.md").read_text()
    site, port = re.search(r"```nginx\n(.*?)```", manual, re.DOTALL)[1], free_port()
    site = site.replace("listen 443", f"listen 127.0.0.1:{port}").replace("http://127.0.0.1:8000", service.url)
    folders = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {folders} {site} }}"
    )
    certify = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout care.key -out care.crt"
    subprocess.run([program("openssl"), *certify.split()], cwd=tmp_path, check=True, capture_output=True)
    command = [program("nginx", ["/usr/sbin"]), "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
    watch.origins = [f"https://127.0.0.1:{port}"]
    with Server(tmp_path, command, lambda: listens(port)) as server:
        yield server.wait() and watch.origins[0]
    keys.reset(service.store)


def test_signing_in_behind_a_tls_proxy(visit, proxy, service, watch, tmp_path):
    page, key = visit(base_url=proxy, ignore_https_errors=True), keys.create(service.store, "tester")
    job = fill(service.store.owned_by("tester"), 150, 12)
    watch.expect_failed_request("401")
    page.goto(f"/#/jobs/{job}/review")
    sign_in(page, key)
    expect(page.locator(".card img").first).to_have_js_property("naturalWidth", 64)
    assert [(one["secure"], one["httpOnly"]) for one in page.context.cookies()] == [(True, True)]
    press(page, "d")
    page.get_by_role("link", name="Downloads").click()
    assert {row["decided_by"] for row in rows(download(page, "labels.csv")).values()} == {"", "tester"}

    page.get_by_role("link", name="Datasets").click()
    (archive := tmp_path / "large.zip").write_bytes(zipped(colour_files(3) | {"notes.bin": Random(0).randbytes(2**21)}))
    page.locator("input[multiple]").set_input_files(archive)
    expect(page.get_by_label("Summary")).to_contain_text("Images9")

    page.goto(f"/#/jobs/{job}/downloads")
    expect(link := page.get_by_role("link", name="Download labels.csv")).to_be_visible()
    keys.revoke(service.store, "tester")
    link.click()
    expect(page.locator("h1")).to_have_text("Sign in")


def test_another_services_cookie_does_not_lock_a_page_without_keys(page, service):
    page.context.add_cookies([{"name": COOKIE, "value": "care_of_another_service", "url": service.url}])
    page.goto("/")
    expect(page.get_by_text("Drop an archive or a folder here")).to_be_visible()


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
