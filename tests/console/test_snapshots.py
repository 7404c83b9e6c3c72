"""Views through Textual, in colour; every scene as text, which is small and can be reviewed."""

from contextlib import closing

import pytest

from console.actions import VIEWS
from console.app import ConsoleApp
from console.feed import Feed
from console.widgets.lines import length
from tests.console import lab
from tests.console.scenes import SCENES, play

LARGE, USUAL, SMALL = (160, 48), (80, 24), (60, 16)


def name_of(value):
    return "x".join(map(str, value)) if isinstance(value, tuple) else value


def matches(snap_compare, scene, size, **options):
    make, script = SCENES[scene]
    farm = make()
    with closing(Feed(farm, False, lab.clock)) as feed:
        app = ConsoleApp(feed, **options)

        async def prepare(pilot):
            play(app.shell, farm, script, size)
            app.draw()

        return snap_compare(app, terminal_size=size, run_before=prepare)


@pytest.mark.parametrize("size", [LARGE, USUAL], ids=name_of)
@pytest.mark.parametrize("view", VIEWS)
def test_view(snap_compare, view, size):
    assert matches(snap_compare, view, size)


@pytest.mark.parametrize("theme", ["light", "high-contrast", "16-colour"])
def test_theme(snap_compare, theme):
    assert matches(snap_compare, "overview", USUAL, theme=theme)


def test_dialog_without_colour_or_unicode(snap_compare, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    assert matches(snap_compare, "why", USUAL, unicode=False)


@pytest.mark.parametrize("scene", SCENES)
def test_scene(snapshot, open_console, scene):
    make, script = SCENES[scene]
    texts = []
    for size in (LARGE, USUAL, SMALL):
        screen = open_console(make(), size=size)
        play(screen.shell, screen.farm, script, size)
        texts.append(screen.text)
    assert "\n\n".join(texts) == snapshot


@pytest.mark.parametrize("scene", SCENES)
def test_scene_fills_any_window_exactly(open_console, scene):
    make, script = SCENES[scene]
    screen = open_console(make())
    play(screen.shell, screen.farm, script, LARGE)
    for width, height in [(1, 1), (40, 14), (59, 15), (119, 14), (120, 14), (157, 31), (300, 90)]:
        screen.size = width, height
        assert list(map(length, screen.lines())) == [width] * height


def test_the_queue_has_eighteen_rows_in_a_usual_window(open_console):
    rows = open_console(view="queue", size=USUAL).text.splitlines()
    assert sum(" user" in row for row in rows) >= 18
