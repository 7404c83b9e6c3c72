"""The engine: five manuals as one system, behind tables and requests."""

__version__ = "0.1.0"
