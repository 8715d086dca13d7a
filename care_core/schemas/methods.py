"""What the options need to know of each method, as data. The methods themselves are in `cleaning`, and need torch."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

MethodName = Literal["calibrated", "care", "ibc"]


class MethodSpec(NamedTuple):
    own_options: tuple[str, ...] = ()  # No other method takes these.
    defaults: Mapping[str, Any] = {}
    of_preset: slice = slice(None)  # The preset's encoders that it runs,
    of_named: slice = slice(None)  # or those of the option `encoders`.


METHODS: dict[MethodName, MethodSpec] = {
    "calibrated": MethodSpec(),
    # It trains on the first encoder, and may read text with a second.
    "care": MethodSpec(
        own_options=("rule", "experts", "base_weight", "k_form", "k_values", "loss", "class_vectors"),
        of_preset=slice(1),
        of_named=slice(2),
    ),
    "ibc": MethodSpec(defaults={"epochs": 40}, of_preset=slice(-1, None), of_named=slice(1)),
}
