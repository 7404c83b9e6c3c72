"""Reads a cluster folder's cluster.db and site.yaml."""

from __future__ import annotations

import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from engine.clusterdb import database
from engine.clusterdb.report import GivenUp, Report, some
from engine.model.base import Refusal
from engine.model.config import Config, HostSettings, Site
from engine.model.folder import Folder
from engine.model.session import Finding

if TYPE_CHECKING:
    from engine.config.site import HostEntry

FILE_LIMIT = 8 << 20


class BrokenConfig(Refusal):
    """Holds every finding, the warnings too."""

    def __init__(self, findings: list[Finding]) -> None:
        super().__init__("\n".join(map(str, findings)))
        self.findings = findings


def load(folder: Folder) -> Config:
    database_report, site_report = Report(folder.database.name), Report(folder.site.name)
    site, entries = _site(folder.site, site_report)
    config = Config(hosts=dict.fromkeys(entries, HostSettings()))
    # Another scheduler has partitions of its own. A broken site.yaml may have named one.
    if os.path.lexists(folder.database) or (site.scheduler == "builtin" and not site_report.errors):
        with suppress(GivenUp):
            config = database.resolve(_text(folder.database, database_report), database_report)
    if not database_report.errors:
        _warn_of_strangers(entries, config, site_report)
    findings = database_report.findings + site_report.findings
    if database_report.errors or site_report.errors:
        raise BrokenConfig(findings)
    return replace(
        config,
        site=site,
        hosts=_described(config.hosts, entries),
        servers=_described(config.servers, entries),
        warnings=tuple(findings),
    )


def _site(path: Path, report: Report) -> tuple[Site, dict[str, HostEntry]]:
    if os.path.lexists(path):
        from engine.config import site  # imports YAML, which takes longer than a command

        with suppress(GivenUp):
            return site.read(_text(path, report), report)
    return Site(), {}


def _text(path: Path, report: Report) -> str:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            report.give_up(0, "this is not a plain file; put a text file in its place")
        if status.st_size > FILE_LIMIT:
            report.give_up(0, f"larger than the limit of {FILE_LIMIT >> 20} MB; use host ranges")
        # A stray byte does no harm in a comment, and is refused in a name.
        text = path.read_text("utf-8-sig", "replace")
    except FileNotFoundError:
        report.give_up(0, f"there is no such file in {path.parent}; `pse init DIR` makes one")
    except OSError as error:
        report.give_up(0, f"cannot read it: {error.strerror}")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        report.give_up(line, "this is UTF-16 or not text, as it has a NUL byte; save it as UTF-8")
    return text


def _described(
    hosts: dict[str, HostSettings], entries: dict[str, HostEntry]
) -> dict[str, HostSettings]:
    return hosts | {host: entry.settings for host, entry in entries.items() if host in hosts}


def _warn_of_strangers(entries: dict[str, HostEntry], config: Config, report: Report) -> None:
    strangers: dict[int, list[str]] = {}
    for host, entry in entries.items():
        if host not in config.hosts and host not in config.servers:
            strangers.setdefault(entry.line, []).append(host)
    for line, hosts in strangers.items():
        report.warn(
            line,
            f"{some(hosts)}: in no partition, so these settings do nothing; "
            "check the spelling, or add to a PSE_MEMBERS in cluster.db",
        )
