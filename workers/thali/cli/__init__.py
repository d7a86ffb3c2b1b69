"""Commands. Heavy imports wait until a command runs."""
