"""Every host on one screen: a tile each, down to a single character."""

from __future__ import annotations

from console.health import FAULT, NOTE, WARNING, busyness, trouble
from console.panes.load import LoadPane, state
from console.widgets.gauges import level
from console.widgets.lines import Cell, Line, Span, filled, fit, joined, restyled, width_of
from console.widgets.part import scrolled
from engine.model.hosts import Host

SIGNS = {FAULT: ("✗", "bad"), WARNING: ("!", "warn"), NOTE: ("d", "warn")}
NAMED_LINES = 30
LEGEND: Line = [
    ("▁▄▇", "focus"),
    (" in use  ", "dim"),
    *(SIGNS[FAULT], (" silent or down  ", "dim")),
    *(SIGNS[WARNING], (" trouble  ", "dim")),
    *(SIGNS[NOTE], (" drained", "dim")),
]


def sign(host: Host) -> Span:
    if found := trouble(host, 0):
        return SIGNS[found[0]]
    share = host.slots_used / host.slots if host.slots else busyness(host)
    return level(0.8 * min(1, share)), "focus" if share else "dim"


class HostMap(LoadPane):
    title = "Host map"
    _across = _tile = 1
    _first_line = 0
    _signed: object = None

    def wanted(self, width: int) -> int:
        named, small = (
            -(-len(self.rows) // ((width - 4) // size)) for size in (self._named(width - 4), 3)
        )
        return 4 + max(2, named if named <= NAMED_LINES else small)

    def _named(self, width: int) -> int:
        """The width of a tile with the host's name."""
        return min(width, 3 + max(map(width_of, self.table.rows), default=0))

    def body(self, width: int, height: int, focused: bool) -> list[Line]:
        host = self.current()
        if host is None:
            return super().body(width, height, focused)
        if self._signed != (stamp := (self.table.version, self.rows.version, width, height)):
            self._signed = stamp
            self._make_tiles(width - 2, height - 2)
        across, room = self._across, height - 2
        down = -(-len(self._tiles) // across)
        self.page_lines = room * across
        self._first_line = scrolled(self._first_line, self.index // across, room, down)
        lines = []
        for y in range(self._first_line, min(down, self._first_line + room)):
            line: Line = [(" ", "text")]
            tiles = self._tiles[y * across : (y + 1) * across]
            for index, (key, tile) in enumerate(tiles, y * across):
                role = "cursor" if index == self.index else "match" if key in self.marks else ""
                line += restyled(tile, role) if role else tile
            lines.append([*line, (" " * (width - 1 - len(tiles) * self._tile), "text")])
        note = trouble(host, self.shell.data_time)
        load = "" if host.load is None else f"load {host.load:.2f}"
        facts: list[Cell] = [(host.name, "title"), (note[1], "warn") if note else state(host), load]
        about = joined([*facts, f"{host.slots_used}/{host.slots} slots"], ("  ", "text"))
        footing = [fit([(" ", "text"), *line], width) for line in (about, LEGEND)]
        return filled(lines, width, room) + footing

    def _make_tiles(self, width: int, height: int) -> None:
        hosts = self.rows.in_order()
        named = self._named(width)
        fitting = (size for size in (named, 3, 2) if width // size * height >= len(hosts))
        self._tile = size = next(fitting, 1)
        self._across = width // size
        self._tiles: list[tuple[str, Line]] = []
        for host in hosts:
            glyph, role = sign(host)
            if size == named:
                tile = fit([(glyph, role), (f" {host.name}", "text")], size)
            else:
                tile = [((glyph * max(1, size - 1)).ljust(size), role)]
            self._tiles.append((host.name, tile))

    def do_up(self) -> None:
        self.move(-self._across)

    def do_down(self) -> None:
        self.move(self._across)

    def do_left(self) -> None:
        self.move(-1)

    def do_right(self) -> None:
        self.move(1)

    def click(self, x: int, y: int) -> None:
        self.move((self._first_line + y) * self._across + (x - 1) // self._tile - self.index)
