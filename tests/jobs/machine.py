"""The state machine with simulated keepers, joined by links that deliver only when told to."""

from collections import Counter, deque

from msgspec import msgpack
from msgspec.structs import replace

from engine.dpumanager import admission
from engine.dpumanager.effects import Clean, Signal, Start, TakeBack
from engine.dpumanager.entry import Demand, Entry
from engine.dpumanager.manager import Manager
from engine.dpumanager.reasons import why
from engine.dpumanager.state import Memory, Now
from engine.dpumanager.world import World
from engine.model.config import DpuManagerSettings
from engine.model.hosts import Host
from engine.model.jobs import ENDED
from engine.model.keeping import DpuWish, Ended, Gpu, Held, Holdings, Started, Stopped
from engine.model.partitions import Partition
from engine.model.resources import Resource

M = 1 << 20


class Run:
    def __init__(self, entry):
        self.id, self.attempt, self.lane = entry.id, entry.attempt, entry.demand
        self.slots = entry.grant.slots if entry.grant else ((entry.standby, entry.slots),)
        self.dpu = entry.dpu
        self.use = "loaded" if entry.dpu else None
        self.state = "swapped" if entry.state == "swapped" else "active"


class Keeper:
    """Follows `engine.model.keeping`."""

    def __init__(self, machine, host):
        self.machine, self.host, self.boots = machine, host, 0
        self.running, self.ends, self.standby = {}, {}, {}
        self.orders, self.news = deque(), deque()

    def obey(self):
        while self.orders:
            self.orders.popleft()()

    def launch(self, run, standby):
        if run.id in self.running or (run.id, run.attempt) in self.ends:
            return
        self.standby[run.id] = run
        if not standby:
            self._begin(run.id)

    def _begin(self, id):
        run = self.running[id] = self.standby.pop(id)
        run.started = self.machine.time
        self.machine.begun.append(id)
        self.news.append(Started(id, run.attempt, 1, run.started))

    def steer(self, id, action):
        run = self.running.get(id)
        if action == "cancel" and id in self.standby:
            self._record(Ended(id, self.standby.pop(id).attempt, "cancelled", self.machine.time))
        elif run is None:
            return
        elif action == "cancel":
            self.end(id, 143, "cancelled")
        elif action == "run" and run.use != "asking":
            run.state = "active"
        elif action == "load":
            run.use = "loaded"
        elif action == "suspend" or (action == "swap" and run.use != "released"):
            run.state = "suspended" if action == "suspend" else "swapped"
            self.news.append(Stopped(id, run.attempt))

    def wish(self, id, wanted):
        run = self.running[id]
        run.use, run.state = ("asking", "swapped") if wanted else ("released", "active")
        self.news.append(DpuWish(id, run.attempt, wanted))

    def end(self, id, code=0, cause="exit"):
        run = self.running.pop(id)
        heir = next((other.id for other in self.standby.values() if other.lane == run.lane), "")
        time = self.machine.time
        self._record(Ended(id, run.attempt, cause, time, code, 1, run.started, successor=heir))
        if heir:
            self._begin(heir)

    def _record(self, end):
        self.ends[end.id, end.attempt] = end
        self.news.append(end)

    def recall(self, ids):
        self.news.append([id for id in ids if self.standby.pop(id, None)])

    def cut(self):
        self.orders.clear()
        self.news.clear()
        self.standby.clear()

    def holdings(self):
        held = [Held(r.id, r.attempt, r.state, 1, r.started, r.use) for r in self.running.values()]
        return Holdings(self.host, "", str(self.boots), tuple(held), tuple(self.ends.values()))


class Machine:
    def __init__(self, slots, dpus=None, partitions=None, **settings):
        hosts = {name: Host(name, count, silent=False) for name, count in slots.items()}
        members = {"main": tuple(slots), **(partitions or {})}
        self.world = World(
            hosts,
            {name: Partition(name, members=hosts) for name, hosts in members.items()},
            DpuManagerSettings(**settings),
        )
        for host, sizes in (dpus or {}).items():
            self.world.dpus[host] = tuple(Gpu(i, "", "", size * M) for i, size in enumerate(sizes))
        self.time, self.numbers = 1000.0, 0
        self.clock_error = 0.0  # of the head's wall clock
        self.disk, self.memory = {}, Memory()
        self.jobs, self.begun, self.endings, self.cleanings = {}, [], Counter(), []
        self.prompt = True  # whether messages arrive at once
        self.keepers = {host: Keeper(self, host) for host in hosts}
        self.restart()

    @property
    def now(self):
        return Now(self.time + self.clock_error, self.time)

    def restart(self):
        """As after `kill -9`: only what was stored is left."""
        self.world.ledgers.clear()
        stored = [msgpack.decode(record, type=Entry) for record in self.disk.values()]
        self.jobs = {entry.id: entry for entry in stored}
        memory = msgpack.decode(msgpack.encode(self.memory), type=Memory)
        unfinished = [entry for entry in stored if entry.state not in ENDED]
        self.manager = Manager(self.world, memory, unfinished, self.now)
        for keeper in self.keepers.values():
            keeper.cut()
        for host in self.keepers:
            self.join(host)

    def leave(self, host):
        self.keepers[host].cut()
        self.manager.host_left(host)
        self.step()

    def join(self, host):
        self.keepers[host].cut()
        holdings = self.keepers[host].holdings()
        self.manager.host_joined(holdings, self.now)
        for end in holdings.ended:
            if entry := self.manager.run_of(host, end):
                self.manager.ended(entry, end, self.now)
        self.step()

    def resource(self, name, value, hosts=("all",), **fields):
        kind = "tag" if value is None else "text" if isinstance(value, str) else "number"
        value = float(value) if kind == "number" else value
        self.world.replace_pool(None, Resource(name, kind, value, hosts, **fields))
        self.changed()

    def amend(self, host, **fields):
        self.world.hosts[host] = replace(self.world.hosts[host], **fields)
        self.changed()

    def changed(self):
        self.manager.unsettled = True
        self.step()

    def submit(self, nodes="", tasks=None, held=False, after=(), user="user1", **asked):
        asked = {"partition": "main", **asked, "pmem": asked.get("pmem", 0) * M}
        demand = Demand(user, nodes=nodes, **asked)
        size = admission.size(self.world, demand)
        self.numbers += 1
        entries = []
        for index in range(1, tasks + 1) if tasks else [None]:
            id = f"{self.numbers}_{index}" if index else str(self.numbers)
            entry = Entry(
                self.numbers, index, id, "job", demand, self.time, size.priority, size.slots
            )
            entry.pmem, entry.held, entry.after = size.pmem, held, after
            entries.append(self.jobs.setdefault(id, entry))
        self.manager.submit(entries, self.now)
        self.step()
        return str(self.numbers)

    def act(self, action, id, *arguments):
        action(self.manager, self.jobs[id], *arguments)
        self.step()

    def end(self, id, code=0):
        self.keepers[self.jobs[id].host].end(id, code)
        self.step()

    def wait(self, seconds):
        self.time += seconds
        self.step()

    def step(self):
        self.due = self.manager.advance(self.now)
        effects, _, stored = self.manager.out.take()
        for entry in stored:
            self.disk[entry.id] = msgpack.encode(entry)
            self.endings[entry.id] += entry.state in ENDED
        self.memory = self.manager.memory
        for effect in effects:
            self._perform(effect)
        for host, keeper in self.keepers.items() if self.prompt else ():
            if host in self.world.ledgers and (keeper.orders or keeper.news):
                keeper.obey()
                self.hear(host)

    def _perform(self, effect):
        if isinstance(effect, Clean):
            self.cleanings.append(effect.dpu)
        elif isinstance(effect, Start):
            self._send(effect.entry.host, Keeper.launch, Run(effect.entry), effect.standby)
        elif isinstance(effect, Signal):
            self._send(effect.entry.host, Keeper.steer, effect.entry.id, effect.action)
        elif isinstance(effect, TakeBack):
            self._send(effect.host, Keeper.recall, effect.ids)

    def _send(self, host, method, *arguments):
        if host in self.world.ledgers:
            keeper = self.keepers[host]
            keeper.orders.append(lambda: method(keeper, *arguments))

    def hear(self, host):
        manager, news = self.manager, self.keepers[host].news
        while news and host in self.world.ledgers:
            report = news.popleft()
            if isinstance(report, list):
                manager.recalled(host, report, self.now)
            elif not (entry := manager.run_of(host, report)):
                continue
            elif isinstance(report, Ended):
                manager.ended(entry, report, self.now)
                manager.succeeded(host, report.successor)
            else:
                manager.reported(entry, report, self.now)
        self.step()

    def states(self, *ids):
        return [self.jobs[id].state for id in ids]

    def hosts(self, id):
        return [host for host, _ in self.jobs[id].grant.slots]

    def queue(self):
        """The waiting jobs in order, each with its present number."""
        order = self.manager.order
        return [(entry.id, order.ageing.priority(entry)) for entry in order.jobs]

    def why(self, id):
        return why(self.manager, self.jobs[id], self.now).text
