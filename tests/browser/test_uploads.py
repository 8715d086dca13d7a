import io
import random
import tarfile

from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from benchmarks.harness.processes import until
from benchmarks.harness.samples import colour_files, picture, write_files, zipped
from tests.browser.support import check_view, click, drop

CHUNK = 2**24
COMPOSE = """async ([files, step]) => {
  const { tar } = await import("./assets/page/upload/tar.js");
  const whole = tar(files.map(([path, bytes]) => ({ path, file: new Blob([Uint8Array.from(bytes)]) })));
  const slices = [];
  for (let from = 0; from < whole.size; from += step) slices.push(whole.slice(from, from + step));
  return [whole.size, new Uint8Array(await new Blob(slices).arrayBuffer()).join()];
}"""


def choose(page, *files):
    page.locator("input[multiple]").set_input_files(files)


def expect_images(page, count):
    expect(page.get_by_label("Summary").locator("dd").first).to_have_text(str(count))


def test_a_folder_becomes_a_tar_whatever_its_names_and_the_slices(page):
    page.goto("/")
    letters = st.characters(exclude_categories=["Cs"], exclude_characters="\0/")
    names = st.text(letters, min_size=1, max_size=120) | st.integers(85, 105).map("a".__mul__)
    contents = st.sampled_from([0, 1, 511, 512, 513]).map(random.Random(0).randbytes)

    @settings(max_examples=30)
    @given(st.dictionaries(names, contents, min_size=1, max_size=4), st.integers(300, 3000))
    def round_trip(files, step):
        size, numbers = page.evaluate(COMPOSE, [[[name, list(data)] for name, data in files.items()], step])
        data = bytes(map(int, numbers.split(",")))
        with tarfile.open(fileobj=io.BytesIO(data), encoding="utf-8") as archive:
            assert {member.name: archive.extractfile(member).read() for member in archive} == files
        assert len(data) == size

    round_trip()


def test_a_dropped_folder_is_sent_without_its_hidden_files_and_takes_more_images(page, tmp_path):
    many = {f"猫/{'é' * 60}{number}.png": picture(seed=number) for number in range(110)}  # Entries come 100 at a time.
    write_files(tmp_path / "pets", many | {"dog/1.png": picture(), ".env": b"SECRET", "dog/.cache/2.png": b"SECRET"})
    page.goto("/")
    page.evaluate("""() => {
      const send = XMLHttpRequest.prototype.send;
      XMLHttpRequest.prototype.send = function (body) { window.sent = body; send.call(this, body); };
    }""")
    drop(page, tmp_path / "pets")
    expect_images(page, 111)
    expect(page.get_by_role("table", name="classes").locator("bdi")).to_have_text(["猫", "dog"])
    assert page.evaluate("sent.text().then((text) => [text.includes('dog/1.png'), text.includes('SECRET')])") == [
        True,
        False,
    ]

    click(page, "New version")
    drop(page, write_files(tmp_path / "dog", {"3.png": picture(seed=500)}))
    expect_images(page, 112)
    expect(page.get_by_role("table", name="classes").locator("tbody tr").last).to_contain_text("dog2")


def test_an_upload_resumes_after_a_broken_connection_and_after_a_reload(page, watch, tmp_path):
    archive = tmp_path / "large.zip"
    archive.write_bytes(zipped(colour_files(3) | {"notes.bin": random.Random(0).randbytes(CHUNK + 1000)}))
    offsets = []

    def interfere(route):
        if route.request.method == "PATCH":
            offsets.append(int(route.request.headers["upload-offset"]))
            if len(offsets) in (2, 3):
                return route.abort() if len(offsets) == 2 else None  # The third hangs until the reload.
        return route.continue_()

    watch.expect_failed_request("ERR_FAILED")
    page.route("**/v1/uploads/*", interfere)
    page.goto("/")
    choose(page, archive)
    until(lambda: page.wait_for_timeout(50) or len(offsets) == 3)
    expect(page.get_by_label("Uploads")).to_contain_text("16.8 MB of 16.8 MB")
    page.reload()
    expect(page.get_by_text("was interrupted")).to_be_visible()
    choose(page, archive)
    expect_images(page, 9)
    assert offsets == [0, CHUNK, CHUNK, CHUNK]
    assert page.evaluate("localStorage.length") == 0


def test_a_cancelled_upload_leaves_nothing(page, api, tmp_path):
    page.route("**/v1/uploads/*", lambda route: route.request.method == "PATCH" or route.continue_())
    page.goto("/")
    with page.expect_request(lambda request: request.method == "PATCH") as sending:
        choose(page, write_files(tmp_path, {"colours.zip": zipped(colour_files(3))}) / "colours.zip")
    check_view(page)
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        click(page, "Cancel")
    assert api.head(sending.value.url, headers={"Tus-Resumable": "1.0.0"}).status_code == 404
    expect(page.get_by_label("Uploads")).to_be_hidden()


def test_an_ambiguous_table_is_settled_with_no_new_upload(page, tmp_path):
    images = {f"{number}.png": picture(seed=number) for number in range(4)}
    table = "file,shape,tone\n0.png,a,x\n1.png,a,y\n2.png,b,x\n3.png,b,y\nlost.png,b,y\n"
    write_files(tmp_path, {"images.zip": zipped(images), "labels.csv": table.encode()})
    page.goto("/")
    choose(page, tmp_path / "images.zip", tmp_path / "labels.csv")
    expect(page.get_by_role("alert")).to_contain_text("label_column")
    page.get_by_label("Label column").fill("tone")
    click(page, "Read again")
    expect(page.get_by_role("table", name="classes").locator("bdi")).to_have_text(["x", "y"])
    expect(page.get_by_role("table", name="unmatched rows")).to_contain_text("lost.png")

    click(page, "Read again…")
    expect(page.get_by_label("Label column")).to_have_value("tone")
    page.get_by_label("Label column").fill("shape")
    click(page, "Read again")
    expect(page.get_by_role("table", name="classes").locator("bdi")).to_have_text(["a", "b"])


def test_a_resumed_upload_keeps_its_table_and_stays_a_version(page, api, tmp_path):
    dataset = api.post("datasets", files={"file": ("colours.zip", zipped(colour_files(3)))}).json()["id"]
    write_files(tmp_path, {"more.zip": zipped({"1.png": picture(seed=77)}), "t.csv": b"file,label\n1.png,mauve\n"})
    patches = []

    def interfere(route):
        patches.extend([route] * (route.request.method == "PATCH"))
        return patches[1:2] == [route] or route.continue_()  # The table passes, and the archive hangs.

    page.route("**/v1/uploads/*", interfere)
    page.goto(f"/#/datasets/{dataset}")
    click(page, "New version")
    choose(page, tmp_path / "more.zip", tmp_path / "t.csv")
    until(lambda: page.wait_for_timeout(50) or len(patches) == 2)
    page.goto("/")
    expect(page.get_by_text("as a new version was interrupted")).to_be_visible()
    choose(page, tmp_path / "more.zip")
    expect_images(page, 10)
    expect(page.get_by_role("table", name="classes")).to_contain_text("mauve")


def test_a_forgotten_table_is_added_with_no_new_upload(page, tmp_path):
    write_files(tmp_path, {"colours.zip": zipped(colour_files(2, 0))})
    rows = "".join(f"{file},{file[-5]}x\n" for file in colour_files(2, 0))
    (table := tmp_path / "labels.csv").write_text(f"file,label\n{rows}")
    page.goto("/")
    choose(page, tmp_path / "colours.zip")
    click(page, "Read again…")
    page.get_by_label("Label table").set_input_files(table)
    click(page, "Read again")
    expect(page.get_by_role("table", name="classes").locator("bdi")).to_have_text(["0x", "1x"])
