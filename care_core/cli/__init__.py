"""The `care` command. Heavy imports stay inside the functions that run, so that `--help` is quick."""
