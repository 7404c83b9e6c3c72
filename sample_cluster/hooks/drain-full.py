"""Drains the hosts while scratch space is short, and brings back those that it drained."""

import pbs

LEAST_MIB = 50
REASON = f"less than {LEAST_MIB} MiB of scratch space"

for node in pbs.server().vnodes():
    resources = node.resources_available
    if "scratch" not in resources or (free := resources["scratch"]) is None:
        continue
    if free < LEAST_MIB and not node.state & pbs.ND_OFFLINE:
        node.state, node.comment = pbs.ND_OFFLINE, REASON
        pbs.logmsg(pbs.LOG_WARNING, f"drained {node.name}: {free} MiB free")
    elif free >= 2 * LEAST_MIB and node.comment == REASON:
        node.state, node.comment = pbs.ND_FREE, None
        pbs.logmsg(pbs.LOG_DEBUG, f"brought {node.name} back")
