"""Slurm's commands, and how to get listings from them that no job's name can break."""

from __future__ import annotations

import asyncio
import os
import re
from binascii import b2a_base64
from collections.abc import Sequence
from contextlib import suppress

from engine.model.base import Caller
from engine.model.text import decode
from engine.schedulers.site.commands import Commands, Done, Outage

PING_SECONDS = 1.5
NO_ACCOUNTING = "not running a supported accounting_storage plugin"
UNREACHABLE = re.compile(
    r"Unable to contact slurm controller|Socket timed out|Zero Bytes were|Connection refused"
    r"|Could not establish a configuration source|Protocol authentication error"
)


class SlurmCommands(Commands):
    scheduler = "Slurm"
    locating = ("SLURM_CONF", "SLURM_CLUSTERS")
    ignored = ("SQUEUE_", "SINFO_", "SCANCEL_", "SCONTROL_", "SACCT_", "SLURM_JSON", "SLURM_YAML")
    settings = (("SLURM_TIME_FORMAT", "%s"), ("SLURM_BITSTR_LEN", "0"))

    def is_outage(self, done: Done) -> bool:
        return bool(UNREACHABLE.search(done.err)) and not done.program.startswith("sacct")

    async def probe(self) -> None:
        """Other commands try a dead controller for ten seconds."""
        answer = ""
        with suppress(TimeoutError, Outage):
            async with asyncio.timeout(PING_SECONDS):
                answer = decode((await self.run(["scontrol", "ping"])).out)
        if "is DOWN" in answer and "is UP" not in answer:
            raise Outage(f"Slurm is not answering: {answer.splitlines()[0]}")

    async def show(self, kind: str) -> list[dict[str, str]]:
        """Only for what administrators alone name: a job's name could forge a field here."""
        return parse_shown(await self.output(["scontrol", "--all", "--oneliner", "show", kind]))

    async def accounts(self, words: Sequence[str], caller: Caller | None) -> list[list[str]] | None:
        """`sacctmgr show`, or None if it fails. A site without accounting has no rows."""
        with suppress(Outage):
            done = await self.run(["sacctmgr", "--noheader", "--parsable2", "show", *words], caller)
            if not done.status or NO_ACCOUNTING in done.err:
                return [line.split("|") for line in decode(done.out).splitlines()]
        return None


def parse_shown(listing: bytes) -> list[dict[str, str]]:
    rows = (re.findall(r"(?:^| )(\w+)=(\S*)", line) for line in decode(listing).splitlines())
    return [dict(reversed(pairs)) for pairs in rows if pairs]


class Layout:
    """Fields with separators that are drawn for one call, so that no name can hold them."""

    def __init__(self, fields: Sequence[str]) -> None:
        between, end = separator(), separator()
        self.option = "--Format=" + f":0{between},".join(fields) + f":0{end}"
        self._fields = fields
        self._between, self._end = between.encode(), f"{end}\n".encode()
        self._rest = b""

    def records(self, chunk: bytes) -> list[bytes]:
        """Those that `chunk` completes, with NUL between the fields, so the same in every call."""
        records = (self._rest + chunk).replace(self._between, b"\0").split(self._end)
        self._rest = records.pop()
        return records

    def check_finished(self) -> None:
        if self._rest.strip():
            raise Outage(f"cannot understand Slurm's answer: {decode(self._rest[:80])!r}")

    def rows(self, listing: bytes) -> list[dict[str, bytes]]:
        records = self.records(listing)
        self.check_finished()
        return [dict(zip(self._fields, row.split(b"\0"), strict=True)) for row in records]


def separator() -> str:
    return "<" + b2a_base64(os.urandom(6), newline=False).decode()
