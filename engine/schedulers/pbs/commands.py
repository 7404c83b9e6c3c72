"""PBS's commands, and the listings that they print."""

from __future__ import annotations

import os
import re
import shutil
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from engine.model.base import Refusal
from engine.model.text import decode
from engine.model.units import parse_size
from engine.runtime.hub import Hub
from engine.schedulers.site.commands import Commands, Done

UNREACHABLE = re.compile(r"(?i)cannot connect to server|couldn't connect|communication failure")
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")

Attributes = dict[str, str]


class PbsCommands(Commands):
    scheduler = "PBS"
    locating = ("PBS_CONF_FILE", "PBS_DEFAULT", "PBS_SERVER", "PBS_EXEC", "PBS_HOME")

    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self.configuration = _configuration()

    def is_outage(self, done: Done) -> bool:
        return bool(UNREACHABLE.search(done.err))

    def find(self, program: str) -> str:
        """PBS is often on the PATH of login shells only, and so not on a daemon's."""
        own = f"{self.configuration.get('PBS_EXEC', '/opt/pbs')}/bin"
        return super().find(shutil.which(program) or shutil.which(program, path=own) or program)


def _configuration() -> dict[str, str]:
    text = ""
    with suppress(OSError):
        text = decode(Path(os.environ.get("PBS_CONF_FILE", "/etc/pbs.conf")).read_bytes())
    found = dict(re.findall(r"""^\s*(?:export )?(PBS_\w+)=["']?([^\s"']*)""", text, re.MULTILINE))
    return found | {name: value for name, value in os.environ.items() if name.startswith("PBS_")}


def parse_listing(listing: bytes, heading: str) -> dict[str, Attributes]:
    """Objects by name, from lines of `HEADING NAME` and `key = value`. Repeated keys add up."""
    objects: dict[str, Attributes] = {}
    attributes: Attributes = {}
    for line in decode(listing).split("\n"):
        key, equals, value = line.partition(" = ")
        if line.startswith(heading):
            attributes = objects[line.removeprefix(heading).strip()] = {}
        elif equals:
            key = key.strip()
            attributes[key] = f"{attributes[key]},{value}" if key in attributes else value
    return objects


def is_true(text: object) -> bool:
    return str(text).lower() == "true"


def words(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split(","))))


def whole(text: object) -> int | None:
    return int(str(text)) if re.fullmatch(r"-?[0-9]{1,18}", str(text)) else None


def size(text: object) -> int | None:
    with suppress(Refusal):
        return parse_size(str(text))
    return None


@lru_cache(maxsize=1024)
def duration(text: str) -> float | None:
    match = re.fullmatch(r"([0-9]{1,19}):([0-9]{1,19}):([0-9]{1,19})", text)
    return match and float((int(match[1]) * 60 + int(match[2])) * 60 + int(match[3]))


@lru_cache(maxsize=1024)
def moment(text: str) -> float | None:
    """`Sat Jan  2 13:58:01 2027`, in local time. `strptime` would take longer than all the rest."""
    match = re.fullmatch(r"\w{3} (\w{3}) +(\d+) (\d+):(\d+):(\d+) (\d+)", text)
    if not match:
        return whole(text)
    day, hour, minute, second, year = map(int, match.groups()[1:])
    return time.mktime((year, MONTHS.index(match[1]) + 1, day, hour, minute, second, 0, 0, -1))
