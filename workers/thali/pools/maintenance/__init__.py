"""The chores that a worker repeats in the background, one in each file."""
