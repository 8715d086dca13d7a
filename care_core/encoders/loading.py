"""Pretrained encoders, by name or from a folder. A library is one file here, and one line in `LOADERS`."""

from contextlib import nullcontext

from care_core.encoders import from_open_clip, from_timm
from care_core.encoders.adopting import Adopting
from care_core.encoders.base import Encoder
from care_core.encoders.devices import Compute
from care_core.errors import CareError, ModelError
from care_core.schemas.encoders import EncoderSpec

LOADERS = {"open_clip": from_open_clip.load, "timm": from_timm.load}
HINT = (
    " Its first use downloads the weights from huggingface.co: check the connection, or bring them along with "
    "`care fetch-weights`."
)


def load_encoder(name: str, compute: Compute) -> Encoder:
    spec = EncoderSpec.parse(name)
    try:
        with nullcontext() if spec.folder else Adopting():  # A download never changes, but a user's file may.
            towers = LOADERS[spec.library](spec)
    except CareError:
        raise
    except Exception as error:  # The libraries and the hub's client raise many types.
        raise ModelError(f"The encoder {name} cannot be loaded: {error}{'' if spec.folder else HINT}") from error
    return Encoder(name, towers, compute)
