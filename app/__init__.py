"""The REST API. It never imports torch or the worker."""
