"""Keeps a light, varied stream of real jobs going."""

import shlex

import pbs

WANTED = 12
# Name, partition, resources, rounds, and the work of one round. Each job rests between rounds.
KINDS = [
    ("train-a", "FAST1", {"pmem": "16mb"}, 12, "seq 3000000 | sha256sum"),
    ("train-b", "FAST1", {"pmem": "32mb"}, 9, "seq 3000000 | sha512sum"),
    ("compress", "FAST2", {"nodes": "1:ppn=2"}, 10, "seq 150000 | gzip | wc -c"),
    ("big-fit", "FAST1", {"pmem": "64mb"}, 4, "seq 2000000 | cksum"),
    ("census", "desks", {"walltime": "60"}, 8, "ls /usr/bin | wc -l"),
    ("sort", "compute", {"nodes": "2:dual"}, 12, "seq 100000 | sort -r | tail -n 1"),
    ("primes", "compute", {}, 14, "seq 100000 | factor | awk 'NF == 2' | wc -l"),
    ("sweep", "FAST2", {"nodes": "2:ppn=2"}, 6, "seq 800000 | md5sum"),
    ("uptime", "desks", {}, 16, "cat /proc/uptime"),
]

server = pbs.server()
names = [str(job.Job_Name) for job in server.jobs()]
for _ in range(WANTED - len(names)):
    name, partition, resources, rounds, work = min(KINDS, key=lambda kind: names.count(kind[0]))
    names.append(name)
    job = pbs.job()
    job.Job_Name = name
    job.queue = partition
    for resource, value in resources.items():
        job.Resource_List[resource] = pbs.size(value) if resource == "pmem" else value
    script = f'for round in $(seq {rounds}); do echo "round $round: $({work})"; sleep 5; done'
    job.executable = shlex.join(["/bin/sh", "-c", script])
    server.submit(job)
    pbs.logmsg(pbs.LOG_DEBUG, f"submitted {name}")
