from tests.fuzz import door, files, languages, screen, sites  # noqa: F401 (each adds its targets)
from tests.fuzz.registry import TARGETS

__all__ = ["TARGETS"]
