"""Gives each job a time limit, and refuses one above the site's.

pse qmgr -c "create hook limit event='queuejob,modifyjob'"
pse qmgr -c "import hook limit application/x-python default time_limit.py"
"""

import pbs

DEFAULT = pbs.duration("01:00:00")
LONGEST = pbs.duration("24:00:00")

event = pbs.event()
resources = event.job.Resource_List
asked = resources["walltime"]

if asked is None:
    # In modifyjob, None means that the limit stays as it is.
    if event.type == pbs.QUEUEJOB:
        resources["walltime"] = DEFAULT
elif asked > LONGEST:
    event.reject(f"a time limit of {asked} is above this site's {LONGEST}")

event.accept()
