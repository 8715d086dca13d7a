import json

from playwright.sync_api import expect

from benchmarks.performance.synthetic_job import fill
from care_core.reports.html import render
from care_core.schemas.report import Report
from care_core.schemas.resources import Frequencies
from tests.browser.support import MARKUP, check_view, press

HOSTILE = f"</script><!--<script>{MARKUP}{{style}}\u2028"
SCORES = {"all": {"accuracy": 0.5, "macro_f1": 0.25}, "tail": {"accuracy": 0.125, "macro_f1": 0}}


def test_a_thousand_classes_stay_readable(page, service):
    page.goto(f"/#/jobs/{fill(service.store, 3000, 1000, skipped=5000)}")
    chart = page.get_by_role("img", name="Images in each of 1,000 classes")
    chart.focus()
    press(page, "ArrowRight", "ArrowRight")
    expect(page.locator(".plot").filter(has=chart).locator(".readout")).to_contain_text("class 0001")

    classes, skipped = (page.get_by_role("table", name=name).locator("tbody tr") for name in ("classes", "skipped"))
    expect(classes).to_have_count(10)
    page.get_by_role("button", name="Before", exact=True).click()
    expect(classes.first).to_contain_text("class 0000")
    page.get_by_label("Search skipped files").fill("004999")
    expect(skipped).to_have_text(["notes/004999.txtnot an image"])
    assert page.locator("*").count() < 1000


def test_a_running_job_shows_its_history_and_outlasts_a_broken_connection(page, api, job, watch):
    running = api.get(f"jobs/{job}").json() | {"status": "running", "stage": "load", "progress": 0}
    later = running | {"stage": "relabel", "progress": 0.5, "eta_seconds": 125}
    stream = {"body": f"data: {json.dumps(later)}\n\n", "content_type": "text/event-stream"}
    page.route(f"**/{job}", lambda route: route.fulfill(json=running))
    page.route(f"**/{job}/events", lambda route: route.fulfill(**stream))
    page.goto(f"/#/jobs/{job}")
    expect(page.get_by_text("50% · about 2 min left")).to_be_visible()
    expect(page.get_by_role("img", name="Images in each class over 10 rounds")).to_be_visible()
    check_view(page)

    watch.expect_failed_request("ERR_FAILED")
    page.route("**/v1/**", lambda route: route.abort())
    expect(page.get_by_text("The server cannot be reached. Trying again")).to_be_visible()
    page.unroute_all()
    expect(page.get_by_role("heading", name="Confused pairs")).to_be_visible()


def test_the_file_shows_every_part_of_a_report_and_keeps_names_as_text(page, watch, tmp_path):
    model = {"training_images": 9, "test": SCORES, "verified": {}}
    report = Report(
        estimated_noise_rate=0.25,
        estimated_remaining_noise_rate=0,
        estimated_noise_range=(0.1, 0.4),
        trust="Treat the estimate as rough.",
        spot_check_advised=True,
        images=9,
        changed=1,
        newly_labelled=0,
        actions={"keep": 8, "relabel": 1},
        sure_confidence=0.9,
        classes=[
            {"name": name, "count_before": 0, "count_after": 0, "estimated_noise_rate": 0} for name in (HOSTILE, "b")
        ],
        confused_pairs=[{"given": HOSTILE, "suggested": "b", "count": 1}],
        expert_weights={HOSTILE: 0},
        advice=[HOSTILE],
        evaluation={"remaining_noise": [0.25, 0], "labels": SCORES, "model": {}},
        audit=[
            {"kind": "overlapping_classes", "title": "Overlap", "count": 1, "advice": "", "classes": [[HOSTILE, "b"]]}
        ],
        benefit={"given": model, "corrected": model, "test_images": 4, "verified_images": 0},
        skipped=[{"file": HOSTILE, "reason": HOSTILE}],
        options={"descriptions": {HOSTILE: HOSTILE}, "batch_size": None},
    )
    file = tmp_path / "report.html"
    file.write_bytes(
        render(report, Frequencies(classes=[HOSTILE, "b"], counts=[[0, 0], [0, 0]]), HOSTILE, lambda *_: [])
    )
    watch.origins = [file.as_uri(), "data:"]
    page.goto(file.as_uri())
    assert page.locator("h1").text_content() == page.locator(".notice").text_content() == HOSTILE
    expect(page.locator("h2")).to_have_count(10)
    expect(page.locator("section", has_text="Accuracy before and after")).to_contain_text("Tail classes12.5%12.5%")
    summary = page.get_by_label("Summary")
    expect(summary).to_contain_text("Wrong as given10.0% to 40.0%of training labels, about 25.0%")
    expect(summary).to_contain_text("Wrong after cleaning0.0%of training labels, estimated")
    expect(summary).to_contain_text("Treat the estimate as rough.")
    assert "NaN" not in page.content().partition("</main>")[0]
    check_view(page)
