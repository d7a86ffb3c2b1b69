"""The Celery side: wake-ups, workers and embedded mode."""
