"""Drains a host while one of its sensors reads too high, and brings it back afterwards.

    pse qmgr -c "create hook drain event=periodic,freq=30"
    pse qmgr -c "import hook drain application/x-python default drain_on_sensor.py"

A JSON configuration, imported as application/x-config, overrides the settings.
"""

import json

import pbs

# Between the two figures nothing changes, so a reading that wavers does not flap the host.
settings = {"resource": "temperature", "drain_above": 85, "return_below": 75}
if pbs.hook_config_filename:
    with open(pbs.hook_config_filename) as config:
        settings.update(json.load(config))

event = pbs.event()
resource = settings["resource"]
signature = f"hook {event.hook_name}: "

for name, node in event.vnode_list.items():
    available = node.resources_available
    # Without a fresh reading, a host stays as it is.
    if resource not in available or available[resource] is None:
        continue
    reading = available[resource]
    offline = node.state & pbs.ND_OFFLINE
    if not offline and reading > settings["drain_above"]:
        node.state = pbs.ND_OFFLINE
        node.comment = f"{signature}{resource} is {reading}"
        pbs.logmsg(pbs.LOG_WARNING, f"draining {name}: {resource} is {reading}")
    # A host that somebody else drained is theirs to bring back.
    elif offline and str(node.comment).startswith(signature) and reading < settings["return_below"]:
        node.state = pbs.ND_FREE
        node.comment = None
        pbs.logmsg(pbs.LOG_DEBUG, f"{name} is back: {resource} is {reading}")

event.accept()
