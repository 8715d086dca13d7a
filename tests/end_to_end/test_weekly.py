"""Two reviewers at once, and three weekly versions, with real workers on each kind of store."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.harness.samples import COLOURS, colour_files, picture, write_files
from benchmarks.performance.synthetic_job import fill
from care_core.cli.main import main
from care_core.errors import ServerError

FIXED, MOVED, GONE = "green/red-000.png", "green/red-001.png", "blue/blue-019.png"


def test_two_reviewers_at_once_share_the_work_and_overwrite_nothing(service, client):
    job = fill(service.store.owned_by("team" if service.key else ""), 150, 12)

    def review(holder):
        done = []
        with service.client() as own:
            while items := own.review(job, holder, decided=False, limit=10).items:
                positions = [item.position for item in items]
                try:
                    own.decide(job, "accept", positions=positions, seen=[None] * len(items))
                    done += positions
                except ServerError as error:  # The last page goes to both.
                    assert error.status == 409
        return done

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(review, ["first", "second"])
    assert (sorted(first + second), bool(first), bool(second)) == (list(range(150)), True, True)
    with pytest.raises(ServerError, match="has decided on it"):
        client.decide(job, "drop", positions=[0], seen=[None])
    assert (client.report(job).decided, client.report(job).dropped) == (150, 0)


def test_three_weekly_versions(service, client, tmp_path, tiny_clip, monkeypatch, capsys):
    def cleaned(dataset, **options):
        job = client.wait(client.create_job(dataset.id, encoders=[tiny_clip], epochs=2, **options).id).id
        return job, {item.file: item for item in client.review(job).items}

    files = colour_files()
    first = client.upload(write_files(tmp_path / "week 1", files))
    job, _ = cleaned(first, class_map={"blue": "navy"})
    client.decide(job, "label", files=[FIXED], label="navy")

    files = {file.replace(MOVED, "red/red-001.png"): data for file, data in files.items() if file != GONE}
    files |= {"green/new.png": picture(COLOURS["red"], 99), "red/red-000.png": files.pop(FIXED)}
    second = client.new_version(first.id, write_files(tmp_path / "week 2", files))
    job, items = cleaned(second)
    report = client.report(job)
    assert (report.images, report.embedded, items["red/red-000.png"].label) == (90, 1, "navy")
    assert not any(check.count for check in report.audit if "duplicate" in check.kind)
    assert report.comparison.model_dump(include={"added", "removed", "relabelled"}) == {
        "added": 1,
        "removed": 1,
        "relabelled": 2,
    }
    new = {item.file for item in client.review(job, novelty="new").items}
    assert new == {"green/new.png", "red/red-000.png", "red/red-001.png"}
    (table := tmp_path / "decisions.csv").write_text("file,decision\nnew.png,drop\n")
    assert client.import_decisions(job, table).step.count == 1

    monkeypatch.setenv("CARE_API_KEY", service.key or "")
    week = write_files(tmp_path / "week 3", files | {"blue/newer.png": picture(COLOURS["blue"], 98)})
    command = ["clean", week, "--out", tmp_path / "out", "--server", service.url, "--version-of", first.id]
    assert main([*map(str, command), "--encoders", tiny_clip, "--epochs", "2", "--max-noise", "0.01"]) == 3
    said = capsys.readouterr()
    assert ("Since version 2" in said.out, "--max-noise is 1.00%" in said.err) == (True, True)
    labels = (tmp_path / "out/labels.csv").read_text()
    assert ("red/red-000.png,train,red,navy" in labels, ",drop," in labels) == (True, True)

    client.delete_dataset(second.id)
    assert [one.version for one in client.dataset(first.id).versions] == [1, 3]
