"""DPUs and reservations: what jobs share besides slots."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from console.query import Fields, natural
from console.widgets.columns import Column
from console.widgets.gauges import moment
from console.widgets.lines import Line, fit, joined, width_of
from console.widgets.table import Pane
from engine.model.hostlist import compress
from engine.model.jobs import Dpu, Reservation
from engine.model.units import format_age, format_size

if TYPE_CHECKING:
    from console.shell import Shell


def memory_bar(dpu: Dpu, width: int) -> Line:
    """Each job's share of the memory: solid for the one that holds the slice."""
    shares = [
        (loaded.job, loaded.pmem, *(("▓", "good") if loaded.job == dpu.active else ("░", "accent")))
        for loaded in dpu.loaded
    ]
    if dpu.foreign_memory:
        shares.append(("other", dpu.foreign_memory, "×", "warn"))
    line, held, x = [("[", "dim")], 0, 0
    for name, size, fill, role in shares:
        held += size
        room = min(width - x, max(1, round(held / max(1, dpu.memory) * width) - x))
        line.append(((name if len(name) < room else "").ljust(room, fill), role))
        x += room
    return [*line, ("·" * (width - x), "border"), ("]", "dim")]


def memory_used(dpu: Dpu) -> str:
    used = dpu.foreign_memory + sum(loaded.pmem for loaded in dpu.loaded)
    return f"{format_size(used)}/{format_size(dpu.memory)}"


def turn(dpu: Dpu, now: float) -> Line:
    if dpu.fault:
        return [(f"✗ {dpu.fault}", "bad")]
    if not dpu.active:
        return [("idle", "dim")]
    soon = "" if dpu.slice_ends is None else f", in {format_age(dpu.slice_ends - now)}"
    following = f"; next is {dpu.next}{soon}" if dpu.next not in ("", dpu.active) else ""
    return [(f"job {dpu.active} runs", "good"), (following, "dim")]


def dpu_lines(shell: Shell, width: int, most: int) -> list[Line]:
    """Where there is no room for all, those in trouble or in use."""
    dpus = sorted(shell.cluster.dpus.rows.values(), key=lambda dpu: natural(dpu.key))
    hidden = max(0, len(dpus) - most)
    if hidden:
        dpus = sorted(dpus, key=lambda dpu: (not dpu.fault, not dpu.loaded))[:most]
    names = max((width_of(dpu.key) for dpu in dpus), default=0)
    bar = max(10, min(48, width - names - 52))
    lines = []
    for dpu in dpus:
        name = fit((f"{dpu.host} dpu{dpu.index}", "heading"), names)
        cells = [name, memory_bar(dpu, bar), fit(memory_used(dpu), 9), turn(dpu, shell.data_time)]
        lines.append(fit([(" ", "text"), *joined(cells)], width))
    if lines and hidden:
        more = f" +{hidden} {''.join(shell.keys['dpus'][:1])} "
        lines[-1] = [*fit(lines[-1][:-1], width - len(more)), (more, "key")]
    return lines


class DpuPane(Pane[Dpu]):
    title = "DPUs"
    empty = "No DPUs. NVIDIA GPUs are found by themselves; site.yaml can declare others."
    fields = Fields(
        "host job",
        host=lambda dpu: dpu.host,
        model=lambda dpu: dpu.model,
        job=lambda dpu: " ".join(loaded.job for loaded in dpu.loaded),
        fault=lambda dpu: dpu.fault,
    )

    def make_columns(self) -> Sequence[Column[Dpu]]:
        return [
            Column("DPU", lambda dpu: dpu.key, lambda dpu: natural(dpu.key)),
            Column("MODEL", lambda dpu: dpu.model, spare=3, least=12),
            Column("MEMORY", lambda dpu: memory_bar(dpu, 24), lambda dpu: dpu.memory, spare=2),
            Column("USED", memory_used, lambda dpu: sum(one.pmem for one in dpu.loaded), spare=1),
            Column(
                "SLICE",
                lambda dpu: turn(dpu, self.shell.data_time),
                lambda dpu: dpu.active,
                least=20,
            ),
        ]


class ReservationPane(Pane[Reservation]):
    title = "Reservations"
    empty = "No reservations."
    fields = Fields(
        "user host",
        name=lambda held: f"{held.id} {held.name}",
        user=lambda held: " ".join((held.owner, *held.users)),
        host=lambda held: " ".join(held.slots),
    )

    def make_columns(self) -> Sequence[Column[Reservation]]:
        shell = self.shell
        return [
            Column("ID", lambda held: held.id, lambda held: natural(held.id)),
            Column("NAME", lambda held: held.name, spare=2, least=10),
            Column("START", lambda held: moment(held.start, shell.now), lambda held: held.start),
            Column("END", lambda held: moment(held.end, shell.now), lambda held: held.end),
            Column(
                "USERS",
                lambda held: ",".join(held.users),
                lambda held: held.users,
                spare=3,
                least=10,
            ),
            Column(
                "HOSTS",
                lambda held: compress(held.slots),
                lambda held: list(held.slots),
                spare=1,
                least=10,
            ),
        ]
