import io

import numpy as np
import pytest
from PIL import Image

from benchmarks.harness.manual import onnx_example
from benchmarks.harness.samples import encoded
from care_core import load_adapter
from care_core.errors import LimitError
from care_core.models import to_onnx
from care_core.models.weights import read_weights
from tests.adapters import FILES


@pytest.mark.parametrize("kind", ["head", "tuned clip"])
def test_the_manuals_example_gives_the_adapters_predictions(trained, kind, tmp_path):
    data = to_onnx.to_onnx(read_weights(trained[kind].path))
    assert b"site-packages" not in data
    (tmp_path / "model.onnx").write_bytes(data)
    exif = Image.Exif()
    exif[0x0112] = 6
    files = [*FILES, encoded(Image.open(io.BytesIO(FILES[0])).resize((700, 300)), "JPEG", exif=exif)]
    wanted, predict = load_adapter(trained[kind].path, precision="float32").predict(files), onnx_example(tmp_path)
    for count in (1, len(files)):
        labels, probabilities = predict([io.BytesIO(data) for data in files[:count]])
        assert labels == wanted.labels[:count]
        assert np.abs(probabilities - wanted.probabilities[:count]).max() < 0.01


def test_encoders_too_large_for_one_file_are_refused(trained, monkeypatch):
    monkeypatch.setattr(to_onnx, "MAX_WEIGHT_BYTES", 1000)
    with pytest.raises(LimitError, match="smaller encoders"):
        to_onnx.to_onnx(read_weights(trained["head"].path))
