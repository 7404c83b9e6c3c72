from __future__ import annotations

import argparse
from pathlib import Path

import msgspec

from engine import config
from engine.cli.common import folder_farm
from engine.farm import FolderFarm
from engine.farm.folder import NotRunning
from engine.model.base import Refusal
from engine.model.hosts import Host
from engine.model.links import HostKey
from engine.remote import mirror
from engine.remote.authority import Authority
from engine.remote.keys import Keys, write_whole


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Copy the file to the host, and run `pse up --key FILE` there."
    parser.add_argument("host", metavar="HOST")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: HOST.key")
    choice.add_argument("--revoke", action="store_true", help="cut the host off, within a second")


def run(args: argparse.Namespace) -> int:
    found = folder_farm(args)
    folder, host, keys = found.folder, args.host, Keys(found.folder)
    if args.revoke:
        Authority(keys).revoke(host)
        print(f"revoked the certificate of {host}")
        return 0
    if host not in _hosts(found):
        raise Refusal(f"{host} is not a host of this cluster; add it to {folder.database} first")
    output = args.output or Path(f"{host}.key")
    write_whole(output, b"")  # before the host's present certificate is revoked
    folder.make_state()
    Authority(keys).issue(host)
    files = mirror.share_of(host, mirror.read(folder))
    key = HostKey(host, keys.authority.read_text(), keys.identity(host).read_text(), files)
    write_whole(output, msgspec.json.encode(key))
    print(f"wrote {output}, which is secret; on {host}, run: pse up --key {output.name}")
    return 0


def _hosts(found: FolderFarm) -> set[str]:
    settings = config.load(found.folder)
    names = {*settings.hosts, *settings.load_servers}
    try:
        return names | {host.name for host in found.knock().read(Host)}
    except NotRunning:
        return names
