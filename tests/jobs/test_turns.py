from itertools import groupby

from engine.model.jobs import Dpu
from tests.jobs.lab import ONE_HOST, output, shell, site
from tests.support.waiting import until

# The work is a child's, since the whole tree must stop.
STAMP = "(while :; do date +%s%N; sleep 0.01; done) & wait"


def test_two_jobs_on_a_dpu_take_turns_also_after_a_crash(cluster):
    cluster.up(ONE_HOST, site(2, "[{memory: 64M}]", "dpumanager: {slice_ms: 150}"))

    def turns(client):
        """Counted from the jobs' own output."""
        stamps = [(int(line), id) for id in ids for line in output(client, id).split("\n")[:-1]]
        return [len(list(turn)) for _, turn in groupby(sorted(stamps), lambda stamp: stamp[1])]

    with cluster.client() as client:
        ids = [client.call(shell(STAMP, pmem=32 << 20)) for _ in range(2)]
        # Jobs that ran side by side would alternate with nearly every stamp.
        before = until(lambda: sum(stamps > 3 for stamps in turns(client)) >= 4 and turns(client))
        [dpu] = client.read(Dpu)
        assert [(loaded.job, loaded.pmem) for loaded in dpu.loaded] == [
            (id, 32 << 20) for id in ids
        ]
    cluster.kill_head()
    with cluster.up().client() as client:
        until(lambda: client.read(Dpu) and client.read(Dpu)[0].active)
        so_far = max(len(before), len(turns(client)))
        until(lambda: sum(stamps > 3 for stamps in turns(client)[so_far:]) >= 2)
