"""The Celery side of a worker, and the progress that stages report."""
