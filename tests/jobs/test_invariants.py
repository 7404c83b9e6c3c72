"""Any mix of events, with messages delayed and lost, keeps the queue's promises."""

from collections import Counter
from contextlib import suppress
from random import Random

import pytest

from engine.dpumanager import actions
from engine.dpumanager.reasons import write_reasons
from engine.model.base import Refusal
from engine.model.jobs import ENDED, Reservation
from tests.jobs.machine import M, Machine

SEEDS, STEPS = 40, 250
SLOTS = {"n1": 4, "n2": 2}
DPUS = {"n1": [64, 32]}
POOLS = {"gpu@n1": 3, "matlab@all": 4}
JOBS_ON_A_DPU = 2

# A walk keeps to one of these, so that its jobs really compete.
MENUS = [
    [{}] * 8 + [{"limit": 1}, {"nodes": "n2"}, {"nodes": "2:ppn=2"}, {"user": "user2"}],
    [{"pmem": size} for size in (1, 20, 40, 64)] + [{"pmem": 8, "nodes": "2"}, {"exclusive": True}],
    [
        {"requirement": "rusage[gpu=1]"},
        {"requirement": "rusage[gpu=2]"},
        {"requirement": "rusage[gpu=1:matlab=1]", "pmem": 8},
        {"requirement": "rusage[matlab=1]", "nodes": "2:ppn=2"},
        {"requirement": "select[matlab>1] rusage[matlab=2] order[gpu]"},
    ],
]
MENUS.append([demand for menu in MENUS for demand in menu])


class Walk:
    def __init__(self, seed):
        self.chance, self.menu = Random(seed), MENUS[seed % len(MENUS)]
        self.pick = self.chance.choice
        self.machine = Machine(SLOTS, DPUS, jobs=JOBS_ON_A_DPU, slice_ms=1000)
        self.machine.resource("gpu", 3, ("n1",), assign=True, release=True)
        self.machine.resource("matlab", 4, slotresource=True)
        self.skipped, self.requeued, self.places = Counter(), Counter(), {}

    def step(self):
        weights = {
            self.submit: 14,
            self.flood: 0.2,
            self.a_job_ends: 40,
            self.a_job_gives_up_or_asks_for_its_dpu: 4,
            self.act: 12,
            self.time_passes: 8,
            self.the_world_changes: 3,
            self.the_network_changes_speed: 4,
            self.orders_arrive: 15,
            self.news_arrives: 15,
            self.a_link_breaks_or_mends: 3,
            self.machine.restart: 1.5,
            self.a_host_reboots: 0.5,
        }
        waiting = {e: (e.order, e.standby) for e in self.machine.manager.order.jobs}
        reserved = bool(self.machine.world.reservations)
        self.chance.choices(list(weights), list(weights.values()))[0]()
        if not (reserved or self.machine.world.reservations):
            self.no_job_takes_the_slot_of_one_ahead(waiting)
        self.nothing_is_given_twice()
        self.no_job_is_skipped_more_than_100_times()
        self.no_job_runs_or_ends_twice()
        self.no_job_waits_without_a_cause()

    def host(self):
        return self.pick(list(SLOTS))

    def rarely(self):
        return self.chance.random() < 0.1

    def submit(self):
        unfinished = list(self.machine.manager.entries)
        after = (self.pick(unfinished),) if unfinished and self.rarely() else ()
        tasks = self.pick([None, None, 3, 8])
        self.machine.submit(tasks=tasks, held=self.rarely(), after=after, **self.pick(self.menu))

    def flood(self):
        self.machine.submit(tasks=110, pmem=1, limit=1)

    def a_job_ends(self):
        keeper = self.machine.keepers[self.host()]
        if active := [run.id for run in keeper.running.values() if run.state == "active"]:
            keeper.end(self.pick(active), int(self.rarely()))
            self.machine.step()

    def a_job_gives_up_or_asks_for_its_dpu(self):
        keeper = self.machine.keepers["n1"]
        if able := [run for run in keeper.running.values() if run.dpu and run.state == "active"]:
            run = self.pick(able)
            keeper.wish(run.id, run.use == "released")
            self.machine.step()

    def act(self):
        name = self.pick(["cancel", "requeue", "hold", "release", "suspend", "resume", "resume"])
        entries = sorted(self.machine.manager.entries.values(), key=lambda entry: entry.order)
        arguments = {"cancel": ("ops", self.machine.now), "requeue": ("ops",)}.get(name, ())
        with suppress(Refusal):
            if entries:
                id = self.pick(entries[:6] + entries[6:][-2:]).id
                self.machine.act(getattr(actions, name), id, *arguments)
                self.requeued[id] += name == "requeue"

    def time_passes(self):
        self.machine.wait(self.pick([0.01, 0.01, 0.3, 1.0]))

    def the_world_changes(self):
        machine, start = self.machine, self.machine.time + self.pick([0, 5])
        slots, user = {"n1": self.pick([1, 4])}, self.pick(["user1", "user2"])
        reservation = Reservation("R1", "", "ops", (user,), start, start + 999, slots)
        machine.world.reservations = {"R1": reservation} if self.rarely() else {}
        value = self.pick([0, 1, "n/a", 4, 4, 4])
        machine.resource("matlab", value, slotresource=True, stale=self.rarely())
        for host in SLOTS:
            machine.amend(host, drained=self.rarely())

    def the_network_changes_speed(self):
        self.machine.prompt = not self.machine.prompt

    def orders_arrive(self):
        self.machine.keepers[self.host()].obey()

    def news_arrives(self):
        self.machine.hear(self.host())

    def a_link_breaks_or_mends(self):
        cut_off = [host for host in SLOTS if host not in self.machine.world.ledgers]
        self.machine.join(cut_off[0]) if cut_off else self.machine.leave(self.host())

    def a_host_reboots(self):
        keeper = self.machine.keepers[self.host()]
        keeper.running, keeper.ends, keeper.boots = {}, {}, keeper.boots + 1
        self.machine.join(keeper.host)

    def nothing_is_given_twice(self):
        """Judged by what really runs on the hosts, not by the head's books."""
        keepers, jobs = self.machine.keepers.values(), self.machine.jobs
        runs = [run for keeper in keepers for run in keeper.running.values()]
        slots, amounts, units = Counter(), Counter(), Counter()
        for run in runs:
            slots.update(dict(run.slots))
            grant = jobs[run.id].grant
            for portion in grant.portions if grant else ():
                if not (portion.release and run.state == "suspended"):
                    amounts[portion.pool] += portion.amount
                    units.update((portion.pool, unit) for unit in portion.units)
        assert slots <= Counter(SLOTS)
        assert amounts <= Counter(POOLS)
        assert set(units.values()) <= {1}
        for index, size in enumerate(DPUS["n1"]):
            loaded = [run for run in runs if run.dpu == ("n1", index) and run.use == "loaded"]
            assert sum(jobs[run.id].pmem for run in loaded) <= size * M
            assert sum(run.state == "active" for run in loaded) <= 1
            assert len(loaded) <= JOBS_ON_A_DPU
            assert len(loaded) < 2 or not any(run.lane.exclusive for run in loaded)

    def no_job_is_skipped_more_than_100_times(self):
        newcomers, places = 0, {}
        for entry in self.machine.manager.order.jobs:
            places[entry.id] = entry.order
            if self.places.get(entry.id) == entry.order:
                self.skipped[entry.id] += newcomers
            else:
                self.skipped[entry.id] = 0
                newcomers += entry.attempt == 0 or entry.order[0] != 1  # not just put back
        self.places = places
        assert max(self.skipped.values(), default=0) <= 100
        numbers = [number for _, number in self.machine.queue()]
        assert numbers == sorted(numbers)

    def no_job_takes_the_slot_of_one_ahead(self, waiting):
        """A job that needs only a slot could have had any, or on standby any of its host's."""
        plain = [
            (order, standby or entry.standby)
            for entry, (order, standby) in waiting.items()
            if (entry.state, entry.order) == ("queued", order)
            and not (entry.demand.nodes or entry.demand.requirement or entry.demand.needs_dpu)
        ]
        for entry, (order, standby) in waiting.items():
            if entry.grant and not standby:
                hosts = {"", *dict(entry.grant.slots)}
                assert not [ahead for ahead, host in plain if ahead < order and host in hosts]

    def no_job_runs_or_ends_twice(self):
        assert all(
            runs <= 1 + self.requeued[id] for id, runs in Counter(self.machine.begun).items()
        )
        assert set(self.machine.endings.values()) <= {0, 1}

    def no_job_waits_without_a_cause(self):
        machine = self.machine
        explained = write_reasons(machine.manager, set(), machine.now)
        assert not [entry.id for entry in explained if entry.reason.startswith("about to")]

    def run_dry(self):
        """Left to run, every job ends, and all that was handed out comes back."""
        machine = self.machine
        machine.prompt, machine.world.reservations = True, {}
        machine.resource("matlab", 4, slotresource=True)
        for host in SLOTS:
            machine.amend(host, drained=False)
        machine.restart()
        for _ in range(2 * len(machine.jobs)):
            for id in list(machine.manager.entries):
                for action in (actions.release, actions.resume):
                    if machine.jobs[id].state in ("held", "suspended"):
                        with suppress(Refusal):
                            machine.act(action, id)
            for keeper in machine.keepers.values():
                for id in [run.id for run in keeper.running.values() if run.state == "active"]:
                    keeper.end(id)
            machine.wait(0.01)
            if not machine.manager.entries:
                break
        assert all(entry.state in ENDED for entry in machine.jobs.values())
        assert all(machine.endings[id] == 1 for id in machine.jobs)
        held = machine.manager.held
        assert not any(held.used.values())
        assert not any(pool.amount or pool.units for pool in held.pools.values())
        assert not machine.manager.slices.turns


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_random_walk(seed):
    walk = Walk(seed)
    for _ in range(STEPS):
        walk.step()
    walk.run_dry()
