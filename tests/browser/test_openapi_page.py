import json

from playwright.sync_api import expect

from benchmarks.harness.samples import colour_files, zipped


def send(page, route, fill):
    block = page.locator(f".opblock-post:has([data-path='{route}'])")
    block.locator(".opblock-summary-control").click()
    block.get_by_role("button", name="Try it out").click()
    fill(block)
    with page.expect_response(f"**{route}") as answer:
        block.get_by_role("button", name="Execute").click()
    expect(block.locator(".live-responses-table")).to_contain_text("201")
    return answer.value.json()


def test_uploading_and_starting_a_job_from_the_page(page, api, tmp_path):
    (archive := tmp_path / "colours.zip").write_bytes(zipped(colour_files(3)))
    page.goto("/docs")

    def attach(block):
        block.locator("[data-property-name=file] [type=file]").set_input_files(archive)

    dataset = send(page, "/v1/datasets", attach)

    def paste_id(block):
        body = block.locator("textarea")
        body.fill(json.dumps(json.loads(body.input_value()) | {"dataset_id": dataset["id"]}))

    job = send(page, "/v1/jobs", paste_id)
    api.delete(f"jobs/{job['id']}").raise_for_status()
    assert job["dataset_id"] == dataset["id"]
