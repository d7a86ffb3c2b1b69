"""Turn parts into vectors."""
