"""Models: the one that ships, and how others are found, archived and promoted."""
