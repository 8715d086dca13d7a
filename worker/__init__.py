"""The Celery worker, and the pipeline that it runs for each dataset and job."""
