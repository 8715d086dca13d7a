"""Keys, owners and quotas."""

import re
import subprocess

import pytest
from sqlalchemy import func, select

from benchmarks.harness.processes import CARE
from benchmarks.harness.samples import colour_files, write_files, zipped
from care_core.service.accounts import keys
from care_core.service.db.tables import Feature
from tests.support import drain

TUS = {"Tus-Resumable": "1.0.0"}
PUBLIC = {("GET", "/healthz"), ("GET", "/readyz"), ("DELETE", "/v1/session")}


@pytest.fixture
def as_owner(make_site, store):
    return lambda name, owner=None, **settings: make_site(key=keys.create(store, name, owner), **settings)


def test_every_route_with_no_key_and_with_another_owners(as_owner, make_site):
    one, other, nobody = as_owner("one"), as_owner("other"), make_site()
    dataset = one.read()
    job, batch = one.clean(dataset), {"file": ("new.zip", zipped(colour_files(1, 0, seed=5)))}
    step = one.ok("POST", f"{job}/decisions", json={"verdict": "drop", "positions": [0]})
    ids = {
        "datasets": dataset["id"],
        "jobs": job.rpartition("/")[2],
        "predictions": one.ok("POST", f"{job}/predictions", files=batch)["id"],
        "uploads": one.post("/v1/uploads", headers=TUS | {"Upload-Length": "1"}).headers["location"][-32:],
    }
    one.ok("POST", f"{job}/onnx")
    bodies = {"decisions": {"verdict": "drop", "positions": [1]}, "read": {}, "preview": {}, "tab": {"positions": [0]}}
    file, walked = one.ok("POST", f"/v1/datasets/{dataset['id']}/files", files=batch)["id"], 0
    for template, methods in one.ok("GET", "/openapi.json")["paths"].items():
        resource = re.match(r"/v1/(\w+)/\{id}", template)
        path = template.format(
            id=resource and ids[resource[1]], position=0, name="csv", step=step["id"], holder="tab", file=file
        )
        for method in map(str.upper, methods):
            sent = (
                {"files": batch}
                if path.endswith(("versions", "predictions", "files"))
                else {"files": {"table": ("t.csv", "file,label\nred-010.png,blue\n")}}
                if path.endswith("import")
                else {"json": bodies.get(path.split("/")[-1])}
            )
            sent["headers"] = TUS | {"Upload-Offset": "0"}
            assert (nobody.request(method, path, **sent).status_code == 401) == ((method, template) not in PUBLIC), path
            if resource:
                assert other.request(method, path, **sent).status_code == 404, (method, path)
                assert one.request(method, path.replace(ids[resource[1]], "%00"), **sent).status_code == 404, path
                walked += 1
    assert walked > 30

    assert other.post("/v1/jobs", json={"dataset_id": dataset["id"]}).status_code == 404
    assert other.post("/v1/datasets", files={"upload": (None, ids["uploads"])}).status_code == 404
    assert [other.ok("GET", f"/v1/{kind}")["total"] for kind in ("datasets", "jobs")] == [0, 0]
    assert [one.ok("GET", f"/v1/{kind}")["total"] for kind in ("datasets", "jobs")] == [1, 1]
    assert [(step["by"], step["count"]) for step in one.ok("GET", f"{job}/decisions")["items"]] == [("one", 1)]


def test_a_key_is_checked_before_the_body_is_read(make_site):
    def body():
        pytest.fail("the body was read")
        yield b""

    response = make_site(key="care_guess").post("/v1/datasets", content=body())
    assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")


@pytest.mark.parametrize("headers", [{"host": "care.test"}, {"x-forwarded-for": "192.0.2.1"}])
def test_a_request_through_a_proxy_needs_a_key(make_site, headers):
    assert make_site(allowed_hosts=["care.test"]).get("/v1/jobs", headers=headers).status_code == 401


def test_once_a_key_exists_every_request_needs_one(make_site, store):
    proxied = make_site()  # A proxy that rewrites Host and adds no header looks just like this.
    paths = ["/v1/datasets", f"/v1/datasets/{proxied.read(colour_files(2, 0))['id']}/images/0", "/metrics"]

    def statuses():
        return {proxied.get(path).status_code for path in paths}

    assert statuses() == {200}
    first = keys.create(store, "one")
    assert statuses() == {401}
    keys.revoke(store, "one")
    assert (statuses(), keys.listed(store)) == ({401}, [])
    second = keys.create(store, "one")
    assert [make_site(key=key).get("/v1/jobs").status_code for key in (first, second)] == [401, 200]
    keys.reset(store)
    assert statuses() == {200}


def test_cached_features_are_each_owners_own(as_owner, store):
    def cached():
        with store.db.read() as session:
            return session.scalar(select(func.count()).select_from(Feature))

    one, other = as_owner("one"), as_owner("other")
    datasets = [site.read() for site in (one, other)]
    for site, dataset in zip((one, other), datasets, strict=True):
        assert site.ok("GET", f"{site.clean(dataset)}/report.json")["embedded"] == 90
    both = cached()
    one.ok("DELETE", f"/v1/datasets/{datasets[0]['id']}")
    assert cached() == both / 2
    other.ok("DELETE", f"/v1/datasets/{datasets[1]['id']}")
    assert cached() == 0


def test_the_page_signs_in_with_a_cookie(make_site, store):
    site, key = make_site(require_keys=True), keys.create(store, "one")
    signed_in = site.post("/v1/session", headers={"Authorization": f"Bearer {key}"})
    assert {"httponly", "samesite=strict"} <= set(signed_in.headers["set-cookie"].lower().split("; "))
    assert site.ok("GET", "/v1/session")["name"] == "one"
    site.ok("DELETE", "/v1/session")
    assert site.get("/v1/session").status_code == 401


def test_the_keys_command(make_site, data_dir):
    def care(*arguments):
        return subprocess.run([CARE, "keys", *arguments], capture_output=True, text=True, check=True).stdout

    local = make_site()
    local.clean(dataset := local.read())
    key = care("create", "laptop", "--owner", "team").strip()
    site = make_site(key=key)
    assert "the 1 datasets" in care("adopt", "team")
    assert site.ok("GET", f"{site.clean(dataset)}/report.json")["embedded"] == 0
    assert care("list").startswith("laptop\towner team")
    assert not any(key.encode() in path.read_bytes() for path in data_dir.glob("care.sqlite*"))
    care("revoke", "laptop")
    assert site.get("/v1/jobs").status_code == 401
    care("reset")
    assert local.ok("GET", "/v1/datasets")["total"] == 0
    assert local.get(f"/v1/datasets/{dataset['id']}").status_code == 404


def test_the_quota_on_jobs_is_the_owners(as_owner):
    site, teammate = as_owner("a", "team", max_queued_jobs=2), as_owner("b", "team", max_queued_jobs=2)
    body = {"dataset_id": site.read()["id"]}
    first, _ = (each.ok("POST", "/v1/jobs", json=body) for each in (site, teammate))
    refused = site.post("/v1/jobs", json=body)
    assert (refused.status_code, "CARE_MAX_QUEUED_JOBS" in refused.text) == (429, True)
    site.ok("POST", f"/v1/jobs/{first['id']}/cancel")
    site.ok("POST", "/v1/jobs", json=body)


def test_the_quota_on_storage(as_owner):
    size = sum(map(len, colour_files().values()))
    site = as_owner("one", max_stored_bytes=int(1.5 * size))
    dataset = site.read()
    assert site.ok("GET", "/v1/session")["stored_bytes"] == size
    for refused in (
        site.post("/v1/datasets", files={"file": ("set.zip", zipped(colour_files()))}),
        site.post("/v1/uploads", headers=TUS | {"Upload-Length": str(size)}),
    ):
        assert (refused.status_code, "CARE_MAX_STORED_BYTES" in refused.text) == (413, True)
    padded = {name: data + bytes(size) for name, data in colour_files(1, 0).items()}  # Small only while zipped.
    assert "CARE_MAX_STORED_BYTES" in site.read(padded)["error"]
    site.ok("DELETE", f"/v1/datasets/{dataset['id']}")
    assert site.read()["status"] == "succeeded"


def test_options_count_towards_the_quota(as_owner):
    site = as_owner("one", max_stored_bytes=1_000_000)
    dataset, failed = site.read(colour_files(2, 0)), site.read({"a.txt": b"text"})
    names, before = ["x" * 996] * 600, site.ok("GET", "/v1/session")["stored_bytes"]  # 600,000 bytes of JSON.
    job = site.ok("POST", "/v1/jobs", json=(body := {"dataset_id": dataset["id"], "verified": names}))
    assert site.ok("GET", "/v1/session")["stored_bytes"] - before == pytest.approx(600_000, abs=2000)
    site.ok("POST", f"/v1/jobs/{job['id']}/cancel")
    for refused in (
        site.post("/v1/jobs", json=body),
        site.post(f"/v1/jobs/{job['id']}/again"),
        site.post(f"/v1/datasets/{failed['id']}/read", json={"class_names": names}),
        site.post("/v1/datasets", files={"file": ("a.zip", zipped({}))}, data={"class_names": names}),
    ):
        assert (refused.status_code, "CARE_MAX_STORED_BYTES" in refused.text) == (413, True)
    site.ok("DELETE", f"/v1/jobs/{job['id']}")
    assert site.ok("GET", "/v1/session")["stored_bytes"] == before
    site.clean(dataset, verified=["red"] * 50_000)
    assert site.ok("GET", "/v1/session")["stored_bytes"] > before + 350_000


def test_a_server_folder_can_be_registered_only_below_a_root(make_site, tmp_path):
    root = write_files(tmp_path / "root", {f"set/{name}": data for name, data in colour_files(2, 0).items()})
    (root / "set.zip").write_bytes(zipped(colour_files(3, 0)))
    outside = write_files(tmp_path / "root-2", colour_files(1, 0, seed=3))
    (root / "set/red/link.png").symlink_to(outside / "red/red-000.png")
    (root / "set/linked").symlink_to(outside / "red")
    (root / "way-out").symlink_to(outside)

    def register(site, source):
        return site.post("/v1/datasets", files={"source": (None, str(source))})

    site = make_site(source_roots=[str(root)])
    dataset = site.done("datasets", register(site, root / "set").json())
    assert (dataset["name"], dataset["images"]) == ("set", 6)
    assert [skip["file"] for skip in dataset["skipped"]] == ["linked", "red/link.png"]
    assert site.done("datasets", register(site, root / "set.zip").json())["images"] == 9
    for source in (
        outside,
        root / "way-out",
        f"{root}/../root-2",
        "root/set",
        "s3://bucket/set",
        f"zip::{root}/set.zip",
    ):
        assert "CARE_SOURCE_ROOTS" in register(site, source).json()["detail"]
    assert register(make_site(), root / "set").status_code == 422
    assert register(make_site(source_roots=[str(tmp_path)]), tmp_path).status_code == 422  # It holds the store.
    drain(site.store)
    assert site.ok("GET", "/v1/datasets")["total"] == 2
