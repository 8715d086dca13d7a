"""The exports of tags. Each module has `write`, as those in `datasets/formats` do."""
