"""What the state machine asks of the world."""

from __future__ import annotations

from engine.dpumanager.entry import DpuKey, Entry
from engine.model.base import Link, Record
from engine.model.keeping import Action


class Prepare(Record, frozen=True):
    """Run the hooks that come before a start, then call `prepared`."""

    entry: Entry


class Start(Record, frozen=True):
    """Once it is stored, hand the job to its host: to run now, or on standby."""

    entry: Entry
    attempt: int
    standby: bool = False


class TakeBack(Record, frozen=True):
    """Ask a host for these standby jobs, after all starts so far, then call `recalled`."""

    host: str
    ids: tuple[str, ...]


class Signal(Record, frozen=True):
    entry: Entry
    action: Action


class Clean(Record, frozen=True):
    """Run the site's `reset` command, then call `cleaned`."""

    dpu: DpuKey


class Notice(Record, frozen=True):
    """Something that nobody asked for and an operator should know."""

    text: str
    subject: Link


Effect = Prepare | Start | TakeBack | Signal | Clean | Notice


class Outbox:
    """Filled by events, and emptied by whoever runs the machine."""

    def __init__(self) -> None:
        self.effects: list[Effect] = []
        self.shown: dict[str, Entry] = {}  # whose rows have changed
        self.stored: dict[str, Entry] = {}  # whose records have changed

    def changed(self, entry: Entry) -> None:
        self.shown[entry.id] = self.stored[entry.id] = entry

    def take(self) -> tuple[list[Effect], list[Entry], list[Entry]]:
        taken = self.effects, list(self.shown.values()), list(self.stored.values())
        self.effects, self.shown, self.stored = [], {}, {}
        return taken
