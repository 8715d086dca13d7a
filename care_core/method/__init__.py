"""Encoders, experts and cleaning methods. Arrays in, arrays out; the only package that imports torch."""
