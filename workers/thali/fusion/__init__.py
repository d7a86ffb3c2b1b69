"""Turn vectors into a severity."""
