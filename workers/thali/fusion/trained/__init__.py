"""The scorer of the models that `thali train` makes."""
