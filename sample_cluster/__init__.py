"""A cluster folder that runs on any Linux machine, and the attributes of its hooks."""

HOOKS: dict[str, dict[str, str]] = {}
