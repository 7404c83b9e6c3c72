"""PSE_PREF_COMM: which medium a job's hosts talk over."""

from __future__ import annotations

from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

from engine.clusterdb.report import quoted
from engine.model.base import Refusal
from engine.model.hosts import Host

STANDARD = ("shm", "mc", "atm", "fddi", "ethernet")


def subnet(text: str) -> IPv4Network | IPv6Network:
    """CIDR, or an IPv4 address whose trailing zero bytes stand for the hosts."""
    try:
        if "/" in text:
            return ip_network(text, strict=False)
        address = ip_address(text)
        if address.version == 4:
            return ip_network((address, 8 * len(address.packed.rstrip(b"\0"))))
    except ValueError:
        pass
    raise Refusal(f"{quoted(text)} is not a subnet; write it like 10.1.2.0 or 10.1.0.0/16")


def preference(pref_comm: Sequence[str], picked: Sequence[str] = ()) -> tuple[str, ...]:
    """The media that a job picked, or else its partition's. Refuses a name that is not on offer."""
    offered = {medium.partition("=")[0].lower(): medium for medium in (*STANDARD, *pref_comm)}
    for name in picked:
        if "=" in name:
            raise Refusal(f"only cluster.db can define a medium; pick one of {', '.join(offered)}")
        if name.lower() not in offered:
            raise Refusal(f"there is no medium {quoted(name)}; pick one of {', '.join(offered)}")
    return tuple(offered[name.lower()] for name in picked) or tuple(pref_comm)


def choose(pref_comm: Sequence[str], hosts: Sequence[Host], picked: Sequence[str] = ()) -> str:
    """The name of the first medium that the hosts share, or nothing if they share none."""
    for medium in preference(pref_comm, picked):
        if _shared(medium, hosts):
            return medium.partition("=")[0]
    return ""


def _shared(medium: str, hosts: Sequence[Host]) -> bool:
    one_machine = len({host.name for host in hosts}) == 1 or all(host.local for host in hosts)
    if definition := medium.partition("=")[2]:
        network = subnet(definition)
        return (one_machine or not network.is_loopback) and all(
            any(_within(address, network) for address in host.addresses) for host in hosts
        )
    # No host has Memory Channel, ATM or FDDI today. Any IP network passes for Ethernet.
    return medium == "ethernet" or (medium == "shm" and one_machine)


def _within(address: str, network: IPv4Network | IPv6Network) -> bool:
    try:
        return ip_address(address) in network
    except ValueError:  # it is a remote agent's word
        return False
