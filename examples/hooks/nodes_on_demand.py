"""Adds a spare node while jobs wait, and removes the idle ones once none does.

    pse qmgr -c "create hook demand event=periodic,freq=60"
    pse qmgr -c "import hook demand application/x-python default nodes_on_demand.py"

On a cluster of local hosts a new node is a further share of the head's machine. Elsewhere it
takes jobs once its agent connects: power the machine on and off where this creates and deletes.
"""

import pbs

SPARES = ["spare1", "spare2", "spare3", "spare4"]
SLOTS = 2

server = pbs.server()
# The counts cost nothing, however long the queue is; server.jobs() would read all of it.
counts = dict(word.split(":") for word in str(server.default_queue.state_count).split())
present = [node for node in server.vnodes() if node.name in SPARES]
idle = [node for node in present if not node.resources_assigned["ncpus"]]
absent = [name for name in SPARES if name not in map(str, present)]

if int(counts["Queued"]) == 0:
    for node in idle:
        pbs.logmsg(pbs.LOG_DEBUG, f"no job waits: removing {node.name}")
        server.delete(node)
# A spare that is idle is still starting, or of no use to the jobs that wait.
elif absent and not idle:
    node = pbs.vnode()
    node.name = absent[0]
    node.resources_available["ncpus"] = SLOTS
    pbs.logmsg(pbs.LOG_DEBUG, f"{counts['Queued']} jobs wait: adding {node.name}")
    server.create(node)

pbs.event().accept()
