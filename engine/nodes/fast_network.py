"""For `pbsmpich -M`, at each rank: `HOST=ADDRESS,... PROGRAM...` runs it on this host's address."""

from __future__ import annotations

import os
import sys

import psutil

from engine.nodes.hydra import become


def settings(addresses: dict[str, str]) -> dict[str, str]:
    """Each of MPICH's transports has a variable of its own, and most want the interface's name."""
    interfaces = {a.address: name for name, own in psutil.net_if_addrs().items() for a in own}
    named = addresses.get(os.environ.get("PSE_HOST", ""))
    for address in [named] if named else addresses.values():
        if interface := interfaces.get("127.0.0.1" if address.startswith("127.") else address):
            return {
                "MPIR_CVAR_CH3_INTERFACE_HOSTNAME": address,
                **dict.fromkeys(("UCX_NET_DEVICES", "FI_TCP_IFACE", "FI_SOCKETS_IFACE"), interface),
            }
    sys.exit(f"pbsmpich: no interface of {os.uname().nodename} has its myri address; see site.yaml")


if __name__ == "__main__":
    os.environ.update(settings(dict(pair.split("=", 1) for pair in sys.argv[1].split(","))))
    try:
        become(sys.argv[2:])
    except OSError as error:
        sys.exit(f"pbsmpich: {sys.argv[2]}: {error.strerror}")
