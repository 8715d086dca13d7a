"""Two reviewers at once, and a reviewer whose server is away."""

from playwright.sync_api import expect

from tests.browser.support import check_view, click, open_grid, press, stamps


def named(page, name):
    page.add_init_script(f"localStorage.setItem('care.reviewer', '{name}')")
    return page


def cards(page):
    return page.locator(".card").evaluate_all("cards => cards.map(card => card.id)")


def test_reviewers_get_different_images_and_page_past_each_others_work(page, visit, api, job, verdicts):
    order = [f"image-{item['position']}" for item in api.get(f"jobs/{job}/review?limit=150").json()["items"]]
    for tab in (page, other := visit()):
        open_grid(tab, job, "?decided=false")
    assert (cards(page), cards(other)) == (order[:60], order[60:120])
    expect(other.get_by_text("Other reviewers have 60 images in view.")).to_be_visible()
    press(page, "Control+a", "a")
    expect(page.locator(".card").first).to_have_id(order[120])
    verdicts(*["accept"] * 60)
    page.get_by_role("link", name="Downloads").click()
    expect(other.get_by_role("group", name="Progress")).to_contain_text("60 decided")
    press(other, "n")
    expect(other.locator(".card").first).to_have_id(order[120])


def test_decisions_appear_live_and_a_stale_one_is_refused(page, visit, job, watch, verdicts):
    first, second, cut_off = named(page, "first"), named(visit(), "second"), []
    second.route("**/claims/*", lambda route: route.abort() if cut_off else route.continue_())
    for tab in (first, second):
        open_grid(tab, job, "?finding=duplicate")  # So few that both get them all.
    press(first, "d")
    expect(stamps(second)).to_have_text(["Dropped"])

    for cause in ("409", "ERR_FAILED"):
        watch.expect_failed_request(cause)
    cut_off.append(True)
    with second.expect_event("requestfailed"):
        pass
    press(first, "1", "r")
    verdicts("drop", "label", "reject")
    press(second, "ArrowRight", "a", "a", "a")
    expect(second.get_by_role("alert")).to_contain_text("2 decisions were not saved")
    expect(second.get_by_role("alert")).to_contain_text("first has decided on it")
    verdicts("drop", "label", "reject", "accept")
    cut_off.clear()
    for tab in (first, second):
        expect(stamps(tab)).to_contain_text(["Dropped", "Now class", "Rejected", "Accepted"])

    press(second, "ArrowUp", "a")
    expect(second.get_by_text("That replaces a decision by first.")).to_be_visible()
    press(second, "u")
    verdicts("drop", "label", "reject", "accept")


def test_unsaved_decisions_are_counted_and_outlast_a_reload(page, api, job, watch, verdicts):
    away = ["refuse"]
    page.route("**/decisions", lambda route: route.abort() if "refuse" in away else away or route.continue_())
    watch.expect_failed_request("ERR_FAILED")
    open_grid(page, job)
    press(page, *"adadadad")
    expect(page.get_by_text("8 decisions are not saved yet. The server cannot be reached.")).to_be_visible()
    expect(page.locator(".card.unsaved")).to_have_count(8)
    check_view(page)
    away[0] = "hang"
    page.reload()
    expect(page.get_by_text("8 decisions are not saved yet.")).to_be_visible()
    away.clear()
    verdicts(*["accept", "drop"] * 4)
    expect(stamps(page)).to_have_count(8)
    expect(page.get_by_text("not saved yet")).to_be_hidden()
    assert api.get(f"jobs/{job}/decisions").json()["total"] == 8


def test_the_grids_decisions_are_no_answers_to_the_spot_check(page, api, job):
    api.post(f"jobs/{job}/spot-check")
    sample = [item["position"] for item in api.get(f"jobs/{job}/review?spot_check=true").json()["items"]]
    api.post(f"jobs/{job}/decisions", json={"verdict": "accept", "positions": sample[:80]})
    page.goto(f"/#/jobs/{job}/spot-check")
    expect(page.get_by_text("0 of 20 judged")).to_be_visible()
    expect(page.get_by_text("The estimate starts with your first answers.")).to_be_visible()
    click(page, "No class fits")
    expect(page.get_by_text("You found 1 wrong in 1.")).to_be_visible()
