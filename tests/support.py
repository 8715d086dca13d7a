"""Small datasets and a running service, for tests."""

import io
import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

CARE = str(Path(sys.executable).with_name("care"))
COLOURS = {"red": (220, 30, 30), "green": (30, 180, 60), "blue": (30, 60, 220)}


def picture(colour=(200, 30, 30), seed=0, kind="PNG", side=32):
    pixels = np.random.default_rng(seed).normal(colour, 12, (side, side, 3)).clip(0, 255).astype(np.uint8)
    return encoded(Image.fromarray(pixels), kind)


def encoded(image, kind, **options):
    stream = io.BytesIO()
    image.save(stream, kind, **options)
    return stream.getvalue()


def colour_files(per_class=30, wrong=3, seed=0):
    """Files named for their true colour. The first few of each colour lie in the next colour's folder."""
    names = list(COLOURS)
    return {
        f"{names[(index + (number < wrong)) % 3]}/{name}-{number:03}.png": picture(COLOURS[name], [seed, index, number])
        for index, name in enumerate(names)
        for number in range(per_class)
    }


def true_colour(file):
    return Path(file).name.split("-")[0]


LONG_TAIL = (400, 250, 150, 90, 50, 30, 20, 12)


def blobs(sizes=LONG_TAIL, spread=1.0, seed=0, dims=32):
    random = np.random.default_rng(seed)
    truth = np.repeat(np.arange(len(sizes)), sizes)
    centres = random.normal(size=(len(sizes), dims))
    return centres[truth] + spread * random.normal(size=(len(truth), dims)), truth, centres


def corrupt(truth, rate, pairs=False, seed=1):
    random, classes = np.random.default_rng(seed), truth.max() + 1
    shift = 1 if pairs else random.integers(1, classes, len(truth))
    return np.where(random.random(len(truth)) < rate, (truth + shift) % classes, truth)


def timm_folder(folder, architecture, seed=0):
    """Saves an untrained timm model, and returns its name as an encoder."""
    import timm
    import torch
    from safetensors.torch import save_file

    torch.manual_seed(seed)
    model = timm.create_model(architecture)
    save_file(model.state_dict(), folder / "model.safetensors")
    (folder / "config.json").write_text(
        json.dumps({"architecture": architecture, "pretrained_cfg": model.pretrained_cfg})
    )
    return f"timm:dir={folder}"


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return stream.getvalue()


def write_files(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def drain(store):
    """Does all the waiting work in this process, as a worker would."""
    from sqlalchemy import select

    from care_core.service.db.tables import KINDS
    from care_core.service.queue import work
    from worker import pipeline

    for model in KINDS.values():
        with store.db.read() as session:
            waiting = session.scalars(select(model).where(model.status == "queued").order_by(model.created_at)).all()
        for row in waiting:
            if lease := work.claim(store.owned_by(row.owner), model, row.id):
                pipeline.run(lease)


_PORTS_GIVEN = set()


def free_port():
    """Never one twice, since its server may not have taken it yet."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            if (port := listener.getsockname()[1]) not in _PORTS_GIVEN:
                _PORTS_GIVEN.add(port)
                return port


class Service:
    """`care serve`, started in a folder that holds a user's own app.py and worker.py."""

    def __init__(self, folder, **settings):
        self.folder, self.port = folder, 0
        self.environment = os.environ | {
            f"CARE_{name.upper()}": str(value) for name, value in ({"data_dir": folder / "data"} | settings).items()
        }
        write_files(folder, dict.fromkeys(["app.py", "worker.py"], b"raise SystemExit('a user module ran')"))
        self.start()

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [CARE, "serve", "--port", str(self.port)],
                cwd=self.folder,
                env=self.environment,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        found = re.search(r"http://127\.0\.0\.1:(\d+)", self.process.stdout.readline())
        assert found, self.log
        self.url, self.port = found[0], int(found[1])

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        self.process.communicate(timeout=30)
        return self.process.returncode

    @property
    def log(self):
        return (self.folder / "log").read_text()
