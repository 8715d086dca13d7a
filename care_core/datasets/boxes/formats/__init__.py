"""A module for each format of boxes, with `files`, `read` and `write`. `discovery.Reader` describes the first two."""
