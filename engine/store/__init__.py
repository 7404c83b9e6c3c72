"""The head's state, in one SQLite file."""

from engine.store.database import Store, Write
from engine.store.records import Journal, Shelf

__all__ = ["Journal", "Shelf", "Store", "Write"]
