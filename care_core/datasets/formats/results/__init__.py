"""The formats that only results go out in."""
