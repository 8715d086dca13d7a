"""The benchmark sets, and the cases that are made from them."""
