"""Pretrained encoders, and all that is particular to a device."""
