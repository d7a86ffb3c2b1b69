"""The steps from a submission to a result, free of Celery and HTTP."""
