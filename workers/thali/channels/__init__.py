"""The services through which complaints arrive in those services' own formats."""
