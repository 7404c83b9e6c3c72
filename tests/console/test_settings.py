import re
from pathlib import Path

import pytest
from platformdirs import user_config_path

import themes
from console import settings
from console.actions import ACTIONS
from console.app import ConsoleApp
from engine.model.base import Refusal


def write(name, content):
    path = user_config_path("pse-console") / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def test_the_page_of_keys_lists_exactly_the_actions():
    page = (Path(__file__).parents[2] / "docs/keys.md").read_text()
    rows = re.findall(r"^\| (`.*`) \| (.*) \| `(\w+)` \|$", page, re.MULTILINE)
    listed = [(id, keys.replace("`", ""), label) for keys, label, id in rows]
    assert listed == [(action.id, action.keys, action.label) for action in ACTIONS.values()]


def test_no_two_default_keys_clash():
    write("keys.yaml", "".join(f"{id}: '{one.keys}'\n" for id, one in ACTIONS.items()).encode())
    assert settings.keys() == {id: action.keys.split() for id, action in ACTIONS.items()}


def test_a_key_can_be_rebound(open_console):
    write("keys.yaml", b"\xef\xbb\xbf# mine\r\ncancel: [X, Ctrl+K]\r\nqueue: 0")
    screen = open_console().press("0", "c")
    assert "X cancel" in screen.text
    assert "Cancel this job?" in screen.press("ctrl+k").text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"hold: H\n", "keys.yaml:1: H is also the key of history"),
        (b"\nkill: K\n", "keys.yaml:2: there is no action 'kill'"),
        (b"cancel: control-x\n", "'control-x' is not a key"),
        (b"cancel: X\ncancel: Y\n", "keys.yaml:2: cancel is set twice"),
        (b"cancel: [X\n", "keys.yaml:2: "),
        (b"- cancel\n", "one `name: value` to a line"),
        (b"cancel: \xff\n", "save it as UTF-8"),
    ],
)
def test_a_slip_in_the_keys_is_named(content, message):
    write("keys.yaml", content)
    with pytest.raises(Refusal, match=re.escape(message)):
        settings.keys()


@pytest.mark.parametrize("name", ["dark", "light", "high-contrast", "16-colour"])
def test_a_shipped_theme_sets_every_role(name):
    assert themes.read_mapping(themes.available()[name]).keys() == themes.PLAIN.keys()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"text: white\ngood: grean\n", "mine.yaml:2: "),
        (b"god: green\n", "'god' is not a role"),
        (b"good: #00ff00\n", "put a colour in quotes"),
    ],
)
def test_a_slip_in_a_theme_is_named(content, message):
    write("themes/mine.yaml", content)
    with pytest.raises(Refusal, match=re.escape(message)):
        themes.load("mine")


async def test_a_users_own_theme_is_offered_and_remembered(open_console):
    write("themes/mine.yaml", b'text: "#ffffff on #000033"\n')
    app = ConsoleApp(open_console().feed)
    async with app.run_test() as pilot:
        await pilot.press("T", "j", "escape")
        assert app.shell.theme == "dark"
        await pilot.press("T", "pagedown", "enter")
        assert "#000033" in app.export_screenshot()
    assert ConsoleApp(open_console().feed).shell.theme == "mine"
