"""The JSON routes under /v1, health and metrics."""
