"""How a device is named."""

import re


def is_device(name: str) -> bool:
    return bool(re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name))


def checked_device(name: str) -> str:
    if not is_device(name):
        raise ValueError("Input should be 'auto', 'cpu', 'mps', 'cuda' or one card, such as 'cuda:1'")
    return name
