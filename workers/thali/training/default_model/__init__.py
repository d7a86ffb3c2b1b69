"""All that only rebuilds the default model."""
