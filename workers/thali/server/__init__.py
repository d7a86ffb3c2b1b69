"""The HTTP API. It loads no model."""
