"""What passes between machines, besides the messages of services and duties."""

from __future__ import annotations

from engine.model.base import Message, Record


class Greeting(Record, frozen=True):
    """An agent's first frame. Who it is comes from its certificate, never from here."""

    version: str
    pid: int = 0
    user: str = ""  # set on a connection that carries the calls of this user's job


class Admission(Record, frozen=True):
    """A load server's answer. A standby has no `term`."""

    url: str  # where commands reach it
    term: int = 0  # grows with each head
    token: str = ""  # also in the head's lock file, so a standby can tell that it sees that file


class File(Record, frozen=True):
    content: bytes
    mode: int


class Mirror(Message, frozen=True):
    """The head's files that this host needs, by their path in the folder."""

    files: dict[str, File]
    revoked: tuple[int, ...]


class HostKey(Record, frozen=True):
    """All that a new host needs, in one file."""

    host: str
    authority: str
    identity: str  # its private key and certificate
    files: dict[str, File]


class Whereabouts(Record, frozen=True):
    """What the daemon of a machine without the head says to each process that connects."""

    host: str
    pid: int
    state: str
    head_host: str = ""
    head: str = ""  # as `ssh://` addresses
    standby: str = ""
