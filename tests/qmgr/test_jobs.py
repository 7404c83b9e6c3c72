"""What qmgr sets is what jobs meet."""

from engine.model.jobs import Job
from tests.support.waiting import until


def job(qmgr, id):
    return qmgr.rows(Job)[id]


def test_a_job_runs_in_a_created_queue_on_a_created_node(qmgr):
    qmgr(
        "create resource nlic type=long,flag=q; set server resources_available.nlic=1",
        "create queue q queue_type=e,resources_max.walltime=600",
        "create node n3 queue=q,resources_available.ncpus=2",
    )
    submit = ("submit", "-p", "q", "-R", "rusage[nlic=1]")
    assert "not enabled" in qmgr.cluster.run(*submit, "--", "true").stderr
    qmgr("set queue q enabled=true")
    assert qmgr.cluster.run(*submit, "-t", "1h", "--", "true").returncode == 1
    first, second = (qmgr.cluster.pse(*submit, "--", "sleep", "600") for _ in range(2))
    assert job(qmgr, first).state == "queued"

    qmgr("set queue q started=true")
    until(lambda: job(qmgr, first).state == "active")
    assert (job(qmgr, first).hosts, job(qmgr, second).state) == (("n3",), "queued")
    assert "(15027)" in qmgr.error("delete node n3")
    assert "(15174)" in qmgr.error("delete resource nlic")

    qmgr("set server resources_available.nlic+=1")
    until(lambda: job(qmgr, second).state == "active")
    assert "resources_assigned.nlic = 2" in qmgr("list server")
