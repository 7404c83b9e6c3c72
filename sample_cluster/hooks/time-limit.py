"""Gives a job without a time limit one of an hour."""

import pbs

resources = pbs.event().job.Resource_List
if resources["walltime"] is None:
    resources["walltime"] = pbs.duration("1:00:00")
