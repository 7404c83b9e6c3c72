import time

import pytest

from tests.console import lab
from tests.console.standin import Screen


@pytest.fixture(autouse=True)
def fixed_terminal(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.setenv("TERM", "xterm-256color")
    time.tzset()
    yield
    monkeypatch.delenv("TZ")
    time.tzset()


@pytest.fixture
def open_console():
    """Of the fixed lab unless given another farm."""
    screens = []

    def open_console(farm=None, view="overview", size=(160, 48), **options):
        farm = farm or lab.lab()
        if isinstance(farm, lab.StandIn):
            screens.append(Screen(farm, view, size, clock=lab.clock, **options).settle())
        else:
            screens.append(Screen(farm, view, size, **options))
        return screens[-1]

    yield open_console
    for screen in screens:
        screen.feed.close()
        screen.farm.close()
