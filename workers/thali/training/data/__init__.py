"""Labelled complaints: reading, embedding and splitting them."""
