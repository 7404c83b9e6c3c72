"""Which host of the cluster this machine is, and where the others are."""

from __future__ import annotations

import os
from ipaddress import ip_address

from engine.model.base import Refusal
from engine.model.config import Config, HostSettings
from engine.model.folder import Folder
from engine.model.machine import this_host


def settings_of(config: Config, host: str) -> HostSettings:
    return config.hosts.get(host) or config.servers.get(host) or HostSettings()


def address_of(config: Config, host: str) -> str:
    return settings_of(config, host).address or host


def is_literal(address: str) -> bool:
    try:
        ip_address(address)
    except ValueError:
        return False
    return True


def _is_loopback(address: str) -> bool:
    return address == "localhost" or (is_literal(address) and ip_address(address).is_loopback)


def own_name(folder: Folder, config: Config, given: str) -> str:
    if not config.load_servers:
        return given or this_host()
    first = config.load_servers[0]
    if name := given or (folder.member.exists() and folder.member.read_text().split()[0]):
        return _checked(name, folder, config)
    all_local = all(settings.local for settings in config.hosts.values())
    if all_local or _is_loopback(address_of(config, first)):
        return first
    names = {this_host(), os.uname().nodename}
    # Every machine is `localhost`, so that name does not tell which one this is.
    hosts = [
        h for h in (*config.load_servers, *config.hosts) if not _is_loopback(address_of(config, h))
    ]
    for host in hosts:
        if not names.isdisjoint((host, address_of(config, host))):
            return _checked(host, folder, config)
    addresses = _own_addresses()
    for host in hosts:
        if address_of(config, host) in addresses:
            return _checked(host, folder, config)
    # `local` hosts are shares of the head's machine, whatever that is called.
    if any(settings.local for settings in (*config.hosts.values(), settings_of(config, first))):
        return first
    raise Refusal(
        f"this machine, {this_host()}, is not a host of {folder.database}: add it there, "
        f"or say which it is, as in `pse up --host {first}`"
    )


def _checked(name: str, folder: Folder, config: Config) -> str:
    if settings_of(config, name).local:
        return config.load_servers[0]
    # A host that qmgr created is not in the database, but it has been given a certificate.
    known = name in config.hosts or name in config.load_servers
    if not known and not (folder.keys / f"{name}.pem").exists():
        raise Refusal(f"{name} is not a host of {folder.database}")
    return name


def _own_addresses() -> set[str]:
    import psutil

    return {entry.address for entries in psutil.net_if_addrs().values() for entry in entries}
