"""Any mix of events, with messages delayed and lost, keeps the queue's promises."""

from collections import Counter
from contextlib import suppress

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from engine.dpumanager import actions
from engine.dpumanager.reasons import write_reasons
from engine.model.base import Refusal
from engine.model.jobs import ENDED, Reservation
from tests.jobs.machine import M, Machine

SLOTS = {"n1": 3, "n2": 2}
DPUS = {"n1": [64, 32]}
POOLS = {"gpu@n1": 3, "matlab@all": 4}
JOBS_ON_A_DPU = 2

hosts = st.sampled_from(sorted(SLOTS))
users = st.sampled_from(["user1", "user2"])
choices = st.integers(0, 999)
demands = st.sampled_from(
    [
        {},
        {"limit": 1},
        {"user": "user2"},
        {"requirement": "select[matlab>1] rusage[matlab=2] order[gpu]"},
        {"nodes": "n2"},
        {"nodes": "2:ppn=2"},
        {"pmem": 1, "limit": 1},
        {"pmem": 20},
        {"pmem": 40},
        {"pmem": 8, "nodes": "2"},
        {"exclusive": True},
        {"requirement": "rusage[gpu=2]"},
        {"requirement": "rusage[gpu=1:matlab=1]", "pmem": 8},
        {"requirement": "rusage[matlab=1]", "nodes": "2:ppn=2"},
    ]
)


class Queue(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.machine = Machine(SLOTS, DPUS, jobs=JOBS_ON_A_DPU, slice_ms=1000)
        self.machine.resource("gpu", 3, ("n1",), assign=True, release=True)
        self.machine.resource("matlab", 4, slotresource=True)
        self.skipped, self.requeued, self.places = Counter(), Counter(), {}

    @rule(demand=demands, tasks=st.sampled_from([None, None, 3, 8]), held=choices, after=choices)
    def submit(self, demand, tasks, held, after):
        unfinished = list(self.machine.manager.entries)
        follows = (unfinished[after % len(unfinished)],) if unfinished and after % 7 == 6 else ()
        self.machine.submit(tasks=tasks, held=held % 7 == 6, after=follows, **demand)

    @rule()
    def flood(self):
        if len(self.machine.jobs) < 100:
            self.machine.submit(tasks=110, pmem=1, limit=1)

    @rule(host=hosts, which=choices, code=st.sampled_from([0, 0, 0, 1]), times=st.integers(1, 4))
    def jobs_end(self, host, which, code, times):
        keeper = self.machine.keepers[host]
        for _ in range(times):
            if active := [run.id for run in keeper.running.values() if run.state == "active"]:
                keeper.end(active[which % len(active)], code)
        self.machine.step()

    @rule(which=choices)
    def a_job_gives_up_or_asks_for_its_dpu(self, which):
        keeper = self.machine.keepers["n1"]
        if able := [run for run in keeper.running.values() if run.dpu and run.state == "active"]:
            run = able[which % len(able)]
            keeper.wish(run.id, run.use == "released")
            self.machine.step()

    @rule(
        name=st.sampled_from(["cancel", "requeue", "hold", "release", "suspend", "resume"]),
        which=choices,
    )
    def act(self, name, which):
        entries = sorted(self.machine.manager.entries.values(), key=lambda entry: entry.order)
        entries = entries[:6] + entries[6:][-2:]
        arguments = {"cancel": ("ops", self.machine.now), "requeue": ("ops",)}.get(name, ())
        with suppress(Refusal):
            if entries:
                id = entries[which % len(entries)].id
                self.machine.act(getattr(actions, name), id, *arguments)
                self.requeued[id] += name == "requeue"

    @rule(seconds=st.sampled_from([0.01, 0.3, 1.0]))
    def time_passes(self, seconds):
        self.machine.wait(seconds)

    @rule(value=st.sampled_from([0, 1, 4, "n/a"]), stale=st.booleans())
    def a_sensor_reports(self, value, stale):
        self.machine.resource("matlab", value, slotresource=True, stale=stale)

    @rule(host=hosts, drained=st.booleans())
    def a_host_is_drained_or_not(self, host, drained):
        self.machine.amend(host, drained=drained)

    @rule(slots=st.integers(0, 3), start=st.sampled_from([0, 5]), user=users)
    def slots_are_reserved_or_not(self, slots, start, user):
        start += self.machine.time
        made = Reservation("R1", "", "ops", (user,), start, start + 999, {"n1": slots})
        self.machine.world.reservations = {"R1": made} if slots else {}
        self.machine.changed()

    @rule(prompt=st.booleans())
    def the_network_changes_speed(self, prompt):
        self.machine.prompt = prompt

    @rule(host=hosts)
    def orders_arrive(self, host):
        self.machine.keepers[host].obey()

    @rule(host=hosts)
    def news_arrives(self, host):
        self.machine.hear(host)

    @rule(host=hosts)
    def a_link_breaks_or_mends(self, host):
        in_touch = host in self.machine.world.ledgers
        (self.machine.leave if in_touch else self.machine.join)(host)

    @rule()
    def the_head_crashes(self):
        self.machine.restart()

    @rule(host=hosts)
    def a_host_reboots(self, host):
        keeper = self.machine.keepers[host]
        keeper.running, keeper.ends, keeper.boots = {}, {}, keeper.boots + 1
        self.machine.join(host)

    @invariant()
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

    @invariant()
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

    @invariant()
    def no_job_runs_or_ends_twice(self):
        assert all(
            runs <= 1 + self.requeued[id] for id, runs in Counter(self.machine.begun).items()
        )
        assert set(self.machine.endings.values()) <= {0, 1}

    @invariant()
    def no_job_waits_without_a_cause(self):
        machine = self.machine
        explained = write_reasons(machine.manager, set(), machine.now)
        assert not [entry.id for entry in explained if entry.reason.startswith("about to")]

    def teardown(self):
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


TestQueue = Queue.TestCase
TestQueue.settings = settings(max_examples=60, stateful_step_count=60)
