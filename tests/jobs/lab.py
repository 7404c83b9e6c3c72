"""Short ways to put jobs on a real cluster."""

import os

from engine.model.job_requests import Describe, ReadLog, Submit, Wait
from tests.support.waiting import until

ONE_HOST = """\
configuration_data PSE_PARTITIONS main
configuration_data PSE_LOADSERVERS n1
configuration_data PSE_SERVICEPORT 6666
main PSE_MEMBERS n1
"""


def site(slots=2, dpus="[]", more=""):
    return f"hosts:\n  n1: {{slots: {slots}, local: true, dpus: {dpus}}}\n{more}"


def shell(script, folder="/", **options):
    environment = {b"PATH": os.environb[b"PATH"], **options.pop("environment", {})}
    return Submit((b"sh", b"-c", script.encode()), os.fsencode(folder), environment, **options)


def job(client, id):
    return client.call(Describe(id)).job


def running(client, id):
    return until(lambda: (row := job(client, id)).pid and row)


def ended(client, id):
    [row] = client.call(Wait((id,)))
    return row


def output(client, id):
    return client.call(ReadLog(id)).data.decode()


def variables(client, id):
    """Of a job that runs `env`."""
    ended(client, id)
    return dict(line.split("=", 1) for line in output(client, id).splitlines())
