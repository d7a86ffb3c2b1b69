"""Decodes photos in child processes, where none can take more than its time and memory."""
