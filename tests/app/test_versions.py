"""A dataset's versions: what they match, keep and inherit."""

from benchmarks.harness.samples import COLOURS, colour_files, picture

FILES = colour_files(8, 0)
RED = "red/red-001.png"


def classes(dataset):
    assert dataset["status"] == "succeeded", dataset["error"]
    return {one["name"]: one["count"] for one in dataset["classes"]}


def route(dataset):
    return f"/v1/datasets/{dataset['id']}/versions"


def test_a_moved_image_is_the_same_one_whether_added_or_sent_with_all(site):
    first = site.read(FILES)
    second = site.read({"blue/red-001.png": FILES[RED]}, route(first))
    assert classes(second) == {"red": 7, "green": 8, "blue": 9}
    whole = {file.replace(RED, "green/other name.png"): data for file, data in FILES.items() if "blue-000" not in file}
    third = site.read(whole, route(second), data={"replace": True})
    assert classes(third) == {"red": 7, "green": 9, "blue": 7}
    assert "1 removed, 1 moved, 1 with a new label" in third["notes"][0]
    assert classes(site.ok("GET", f"/v1/datasets/{first['id']}")) == dict.fromkeys(COLOURS, 8)


def test_a_table_alone_changes_labels_and_images_can_be_removed(site):
    table = {"table": ("new.csv", "file,label\nred-001.png,green\n")}
    second = site.done("datasets", site.ok("POST", route(site.read(FILES)), files=table))
    assert classes(second) == {"red": 7, "green": 9, "blue": 8}
    removal = [("remove", (None, "blue")), ("remove", (None, RED))]
    third = site.done("datasets", site.ok("POST", route(second), files=removal))
    assert classes(third) == {"red": 7, "green": 8}
    failed = site.done("datasets", site.ok("POST", route(third), files={"remove": (None, "lost.png")}))
    assert "no image or folder 'lost.png'" in failed["error"]


def test_versions_form_one_line(site):
    first = site.read(FILES)
    second = site.read({"red/new.png": picture()}, route(first))
    refusal = site.post(route(first), files={"remove": (None, RED)})
    assert (refusal.status_code, second["id"] in refusal.text) == (409, True)
    assert [one["id"] for one in site.ok("GET", f"/v1/datasets/{first['id']}")["versions"]] == [
        first["id"],
        second["id"],
    ]


def test_a_version_is_read_as_its_parent_was(site):
    def numbered(names):
        rows = "".join(f"{name}.png,{name % 2},x\n" for name in names)
        return {f"{name}.png": picture(seed=name) for name in names} | {"t.csv": f"file,pet,note\n{rows}"}

    first = site.read(numbered(range(4)), data={"class_names": ["cat", "dog"], "label_column": "pet"})
    assert classes(site.read(numbered(range(4, 8)), route(first))) == {"cat": 4, "dog": 4}

    nested = site.read(
        {f"{pet}/{year}/x.png": picture(seed=[len(pet), year]) for pet in ("cat", "bird") for year in (1, 2)},
        data={"class_depth": 1},
    )
    assert classes(site.read({"cat/2024/x.png": picture(seed=9)}, route(nested))) == {"cat": 3, "bird": 2}


def test_its_jobs_inherit_merges_and_descriptions_until_told_otherwise(site):
    first = site.read(FILES)
    site.clean(first, class_map={"green": "blue"}, descriptions={"red": "a red square"})
    job = site.clean(site.read({"red/new.png": picture()}, route(first)))
    chosen = site.ok("GET", f"{job}/options")
    assert (chosen["class_map"], chosen["descriptions"]) == ({"green": "blue"}, {"red": "a red square"})
    again = site.ok("POST", f"{job}/again", json={"class_map": None, "epochs": None})
    assert site.ok("GET", f"/v1/jobs/{again['id']}/options").keys() == {"descriptions", "encoders"}
    assert (again["number"], again["summary"]) == (2, "encoders (1), descriptions (1)")


def test_a_wrong_column_or_a_forgotten_table_needs_no_new_upload(site):
    def read_again(dataset, **options):
        return site.done("datasets", site.ok("POST", f"/v1/datasets/{dataset['id']}/read", json=options))

    images = {f"{number}.png": picture(seed=number) for number in range(4)}
    table = "file,label,tone\n0.png,a,x\n1.png,a,y\n2.png,b,y\n3.png,b,y\n"
    first = site.read(images | {"t.csv": table})
    assert [one["used"] for one in first["skipped"]] == [True]
    second = read_again(first, label_column="tone")
    assert (classes(second), second["options"]) == ({"x": 1, "y": 3}, {"label_column": "tone"})
    third = read_again(second, label_column=None, class_names=None)
    assert (classes(third), third["options"], third["version"]) == ({"a": 2, "b": 2}, {}, 3)


def test_the_preview_shows_merges_and_refuses_an_unknown_class(site):
    preview = f"/v1/datasets/{site.read(FILES)['id']}/preview"
    merged = site.ok("POST", preview, json={"class_map": {"green": "blue"}})
    assert {one["name"]: (one["count"], one["members"]) for one in merged} == {
        "blue": (16, ["blue", "green"]),
        "red": (8, ["red"]),
    }
    assert "no class 'rouge'" in site.post(preview, json={"protected_classes": ["rouge"]}).json()["detail"]
