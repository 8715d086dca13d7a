"""How a device is named."""

DEVICE_NAME = r"^(auto|cpu|mps|cuda(:\d+)?)$"
