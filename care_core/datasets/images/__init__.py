"""Decoding images, and measuring their pixels."""
