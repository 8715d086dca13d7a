import json

from playwright.sync_api import expect, sync_playwright

from tests.support import Service, colour_files, zipped

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def send(page, route, fill):
    block = page.locator(f".opblock-post:has([data-path='{route}'])")
    block.locator(".opblock-summary-control").click()
    block.get_by_role("button", name="Try it out").click()
    fill(block)
    with page.expect_response(f"**{route}") as answer:
        block.get_by_role("button", name="Execute").click()
    expect(block.locator(".live-responses-table")).to_contain_text("201")
    return answer.value.json()


def test_uploading_and_starting_a_job_from_the_page(tmp_path, program):
    chromium = program("chromium")
    (tmp_path / "colours.zip").write_bytes(zipped(colour_files(3)))
    service, requests = Service(tmp_path), []
    try:
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page()
            page.on("request", lambda request: requests.append(request.url))
            page.goto(service.url)
            dataset = send(
                page,
                "/v1/datasets",
                lambda block: block.locator("[type=file]").set_input_files(tmp_path / "colours.zip"),
            )

            def paste_id(block):
                body = block.locator("textarea")
                body.fill(json.dumps(json.loads(body.input_value()) | {"dataset_id": dataset["id"]}))

            assert send(page, "/v1/jobs", paste_id)["dataset_id"] == dataset["id"]
    finally:
        service.stop()
    assert all(url.startswith((service.url, "data:")) for url in requests)
