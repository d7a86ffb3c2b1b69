"""When an alert is raised, called off, or left to another to stand for it."""
