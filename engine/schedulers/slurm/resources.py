"""Slurm's licences, GRES and features as resources, with the jobs that hold them."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator

from engine.model.jobs import Job
from engine.model.resources import EVERYWHERE, Holder, Resource
from engine.schedulers.site.jobs import Queue
from engine.schedulers.site.polling import Poller
from engine.schedulers.site.resources import publish
from engine.schedulers.slurm.commands import SlurmCommands
from engine.schedulers.slurm.jobs import SlurmJobs
from engine.schedulers.slurm.nodes import Nodes

SOURCE = "Slurm"
AFTER_CHANGE = 30.0

# By a resource's name and its host, or `all`.
Holders = dict[tuple[str, str], list[Holder]]


class Resources(Poller):
    """Polls the licences: seldom, unless the jobs show that their use has changed."""

    busy_pause = quiet_pause = 120.0

    def __init__(
        self,
        commands: SlurmCommands,
        jobs: SlurmJobs,
        queue: Queue,
        nodes: Nodes,
        holders_hidden: Callable[[], bool],
        after: Poller | None,
    ) -> None:
        super().__init__(commands, [commands.hub.tables.resources], after)
        self._slurm, self._jobs, self._queue, self._nodes = commands, jobs, queue, nodes
        self._holders_hidden = holders_hidden
        self._licences: list[dict[str, str]] = []
        self._held: Counter[str] = Counter()  # the listed jobs' licences
        self.hub.tables.resources.refresh = self._refresh_all
        nodes.on_poll.append(self._publish)
        queue.on_poll.append(self._follow_jobs)

    async def poll(self) -> bool:
        self._licences = await self._slurm.show("licenses")
        self._publish()
        return False

    async def _refresh_all(self) -> None:
        await asyncio.gather(self.refresh(), self._nodes.refresh(), self._queue.refresh())

    def _follow_jobs(self) -> None:
        held = sum((Counter(licences) for licences, _ in self._jobs.holdings.values()), Counter())
        if held != self._held:
            self._held = held
            self.shorten_pause(AFTER_CHANGE)
        self._publish()

    def _publish(self) -> None:
        holders = {} if self._holders_hidden() else self._holders(self.hub.tables.jobs.rows)
        rows = [*self._licence_rows(holders), *self._node_rows(holders)]
        publish(self.hub.tables.resources, SOURCE, rows)

    def _holders(self, jobs: dict[str, Job]) -> Holders:
        holders: Holders = {}
        for id, (licences, gres) in self._jobs.holdings.items():
            if job := jobs.get(id):
                held = [(name, EVERYWHERE, amount) for name, amount in licences.items()]
                held += [(name, host, n) for name, n in gres.items() for host in job.hosts]
                for name, place, amount in held:
                    holders.setdefault((name, place), []).append(Holder(id, job.user, amount))
        return holders

    def _licence_rows(self, holders: Holders) -> Iterator[Resource]:
        for row in self._licences:
            name = row["LicenseName"]
            used = max(int(row["Used"]), self._held[name])  # a job may have started since
            yield _pool(name, EVERYWHERE, "licence", int(row["Total"]), used, holders)

    def _node_rows(self, holders: Holders) -> Iterator[Resource]:
        features: dict[str, list[str]] = {}
        for host, node in self._nodes.nodes.items():
            for name, total in node.gres.items():
                yield _pool(name, host, "GRES", total, node.gres_used.get(name, 0), holders)
            for name in node.host.properties:
                features.setdefault(name, []).append(host)
        for name, hosts in features.items():
            yield Resource(name, "tag", None, tuple(hosts), "feature", source=SOURCE)


def _pool(
    name: str, place: str, kind: str, total: float, used: float, holders: Holders
) -> Resource:
    return Resource(
        name,
        "number",
        float(total),
        (place,),
        kind,
        release=True,
        source=SOURCE,
        reserved=float(used),
        holders=tuple(holders.get((name, place), ())),
    )
