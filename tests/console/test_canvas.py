"""What is written to the terminal, read back by an emulator."""

from pathlib import Path

import pyte
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from rich.color import ColorSystem
from rich.console import Console

import console
import themes
from console.widgets.canvas import Canvas, in_ascii
from console.widgets.lines import crop, fit, length, wrap
from tests.console import lab
from tests.console.scenes import KEYS, play

cells = st.lists(
    st.tuples(st.text("ab 実▇\x1b", max_size=9), st.sampled_from(["text", "bad", "good", "cursor"]))
)


def canvas():
    canvas = Canvas(unicode=True)
    canvas.set_palette(themes.load("dark"), ColorSystem.EIGHT_BIT)
    return canvas


def emulated(output, width, height):
    screen = pyte.Screen(width, height)
    pyte.Stream(screen).feed(output)
    cells = [screen.buffer[y][x] for y in range(height) for x in range(width)]
    return [(cell.data, cell.bg, cell.data.strip() and (cell.fg, cell.bold)) for cell in cells]


@given(st.lists(cells, min_size=1, max_size=5))
def test_writing_the_differences_gives_the_screen_that_writing_it_all_would(frames):
    stepwise = canvas()
    output = "".join(stepwise.show([fit(frame, 20)]) for frame in frames)
    whole = stepwise.render_line(0).render(Console(color_system="256"))
    assert emulated(output, 21, 1) == emulated(whole, 21, 1)


@given(cells, st.integers(2, 30), st.integers(0, 30))
def test_lines_have_the_width_asked_for(cell, width, start):
    assert length(fit(cell, width)) == width
    assert length(crop(fit(cell, 60), start, start + width)) == width
    assert all(length(line) <= width for line in wrap(cell, width))


@given(st.lists(st.integers(0, 20), min_size=2, max_size=5), st.integers(0, 11))
def test_scrolling_gives_the_screen_that_writing_it_all_would(tops, odd_one):
    def frame(top):
        lines = [fit((f"line {top + y}", "good"), 9) for y in range(12)]
        lines[odd_one] = fit("still", 9)
        return [fit("head", 9), *lines, fit("foot", 9)]

    stepwise = canvas()
    output = "".join(stepwise.show(frame(top)) for top in tops)
    assert emulated(output, 10, 14) == emulated(canvas().show(frame(tops[-1])), 10, 14)


def test_a_key_that_scrolls_a_table_does_not_write_it_again(open_console):
    screen, drawn = open_console(view="queue").move_to("sweep").press("z"), canvas()
    drawn.show(screen.press("G", "pageup", "pageup", "pagedown", "j", "j").lines())
    assert len(drawn.show(screen.press("j").lines()).encode()) < 900


def test_a_key_writes_two_rows_and_a_still_screen_nothing(open_console):
    screen, drawn = open_console(), canvas()
    drawn.show(screen.lines())
    assert drawn.show(screen.lines()) == ""
    assert len(drawn.show(screen.press("j").lines()).encode()) < 800


def test_no_text_from_the_cluster_acts_on_the_terminal(open_console):
    def spoil(row):
        texts = {"name", "reason", "user", "text", "error", "message", "description", "value"}
        fields = (texts & set(row.__struct_fields__)) - ({"name"} if row.table != "jobs" else set())
        return replace(row, **dict.fromkeys(fields, "\x1b[2J\x9b\u202e\n[red]x"))

    tables = {name: list(map(spoil, rows)) for name, rows in lab.TABLES.items()}
    for script in KEYS.values():
        screen = open_console(lab.lab(**tables))
        play(screen.shell, screen.farm, script, screen.size)
        assert all(text.isprintable() for line in screen.lines() for text, _ in line)
    assert "\\x1b[2J" in screen.press("escape", "7").text


def test_every_sign_of_ours_has_an_ascii_form():
    sources = "".join(path.read_text() for path in Path(console.__file__).parent.rglob("*.py"))
    assert [sign for sign in set(sources) - {"?"} if "?" in in_ascii(sign)] == []
