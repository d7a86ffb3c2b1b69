"""The scorer of the default model, which needs no labels."""
