"""The `pbs` module against what OpenPBS 23.06.06 gave for the same expressions."""

import json
import re
from pathlib import Path

from engine.model.job_requests import Cancel, Reserve
from tests.support.waiting import eventually

RECORDING = Path(__file__).parent / "pbs_values.jsonl"
RECORDED = [json.loads(line) for line in RECORDING.read_text().splitlines()]
DATABASE = """\
configuration_data PSE_PARTITIONS workq
configuration_data PSE_LOADSERVERS n1
configuration_data PSE_SERVICEPORT 6666
workq PSE_MEMBERS n1 n2 n3
"""
SITE = "hosts:\n  n1: {slots: 2, local: true}\n  n[2-3]: {slots: 4, local: true}\n"
# The recorded cluster's names, and those of their likes here.
NAMES = {
    "head[1]": "n2",
    "head[2]": "n3",
    "R1734.head": "R1",
    "1707.head": "1",
    "1716.head": "3",
    "1702.head": "4",
    "alice,bob": "user1,user2",
    "alice": "root",
    "head": "n1",
}
# Faults of PBS, and what the manual adds to it: each with what it prints here.
DELIBERATE = {
    'pbs.size("100b") + pbs.size("1b")': "101b",
    'pbs.select("ncpus=4") == pbs.select("ncpus=4")': "True",
    "list(v.resources_available)": "['gpu_model', 'host', 'mem', 'ncpus', 'ngpus', 'vnode']",
    "sys.flags.optimize": "0",
    "pbs.vnode()": "",
    "s.vnode()": "",
    "pbs.job": "<class 'engine.hooks.pbs.jobs._job'>",
    **{f"s.{verb}": "<bound method" for verb in ("create", "delete", "submit")},
}
# Only their types can agree: the values are those of the recorded cluster, or of its time.
OF_ITS_CLUSTER = re.compile(
    r"getcwd|environ|PBS_HOME|sorted\((e.vnode|v.res)|total_jobs| for (k, n|[nqx]) in |len\(list"
    r"|ctime|reserve_start|resources_used|exec_vnode$|Variable_List|^v.(jobs|Mom)|^type\(s.jobs"
    r"|^j.Resource_List$|^v.resources_available$"
)
# The like of these cannot be made here.
ABSENT = ("j.depend", "v.pcpus", 's.job("1724.head").Variable_List["LIST"]')
EVALUATE = """
import json
j, v, found = s.job('1'), e.vnode_list['n2'], []
for text in {!r}:
    try:
        value = eval(text)
        found.append(dict(type=type(value).__name__, repr=repr(value), str=str(value)))
    except Exception as error:
        found.append(dict(raises=type(error).__name__, message=str(error)))
print(json.dumps(found))
"""


def renamed(text, user):
    for old, new in NAMES.items():
        text = text.replace(old, user if old == "alice" else new)
    return text


async def build_the_like_of_the_recorded_cluster(lab):
    lab.cluster.write(DATABASE, SITE)
    await lab.start()
    kinds = {"nlic": "long", "ngpus": "long", "scratch": "size", "fast": "boolean"}
    for name, kind in (kinds | {"gpu_model": "string"}).items():
        await lab.manage("create", "resource", name, {"type": kind})
    await lab.manage("set", "server", "", {"resources_available.nlic": 10})
    gpu = {"queue_type": "e", "enabled": "t", "Priority": 100, "acl_users": "user1,user2"}
    await lab.manage("create", "queue", "gpu", gpu | {"resources_max.walltime": "24:00:00"})
    available = {"mem": "8gb", "gpu_model": "a100", "ngpus": 2}
    await lab.manage(
        "set", "node", "n2", {f"resources_available.{k}": v for k, v in available.items()}
    )
    await eventually(lambda: not any(host.silent for host in lab.tables.hosts.rows.values()))
    await lab.ask(Reserve("1", lab.clock.time() + 9000, lab.clock.time() + 9999))
    comment = 'disk "sdb" failed, see ticket #42'
    await lab.manage("set", "node", "n3", {"state": "offline", "comment": comment})
    asked = {"Resource_List.select": "1:ncpus=2:mem=1gb", "Resource_List.mem": "1gb"}
    home = {b"PBS_O_HOME": b"/home/user1"}
    await lab.submit("sleep 600", nodes="n1:ppn=2", limit=7200, attributes=asked, environment=home)
    await lab.submit("sleep 600", nodes="n2:ppn=4", limit=7200)
    await lab.submit(name="005", hold=True)
    await lab.ask(Cancel((await lab.submit(hold=True),)))
    await eventually(lambda: all(lab.tables.jobs.rows[id].started for id in "12"))


async def test_values_are_those_of_pbs(lab):
    await build_the_like_of_the_recorded_cluster(lab)
    user = lab.hub.caller.user
    cases = [case for case in RECORDED if case["expr"] not in ABSENT]
    await lab.hook("", freq=2)
    report = await lab.commit(EVALUATE.format([renamed(case["expr"], user) for case in cases]))
    wrong = {}
    for case, found in zip(cases, json.loads(report.output), strict=True):
        expected = {key: renamed(text, user) for key, text in case.items() if key != "expr"}
        if case["expr"] in DELIBERATE:
            right = "str" in found and found["str"].startswith(DELIBERATE[case["expr"]])
        elif OF_ITS_CLUSTER.search(case["expr"]):
            right = found.get("type") == expected["type"]
        elif "object at 0x" in expected.get("repr", ""):
            right = (found.get("type"), found.get("str")) == (expected["type"], expected["str"])
        else:
            right = found == expected
        if not right:
            wrong[case["expr"]] = found
    assert wrong == {}
