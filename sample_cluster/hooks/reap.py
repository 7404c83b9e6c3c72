"""Cancels jobs that have been left on hold for a day."""

import time

import pbs

PATIENCE = 24 * 3600

server = pbs.server()
held = [job for job in server.jobs() if job.job_state == pbs.JOB_STATE_HELD]
forgotten = [job for job in held if time.time() - job.qtime > PATIENCE]
for job in forgotten:
    server.delete(job)
pbs.logmsg(pbs.LOG_DEBUG, f"{len(held)} on hold, {len(forgotten)} cancelled")
