"""What console/driver.py takes from Textual beyond its public interface. Run it on an upgrade."""

import inspect
from types import SimpleNamespace

from textual._xterm_parser import XTermParser
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver

from console import driver


def test_textual_still_has_the_methods_that_we_replace():
    replaced = {name for name in vars(driver.Driver) if not name.startswith("_")}
    assert replaced == {"run_input_thread", "stop_application_mode"}
    assert replaced <= vars(LinuxDriver).keys()
    assert "self.run_input_thread()" in inspect.getsource(LinuxDriver)


def test_its_parser_takes_our_spelling_of_escape_at_once():
    typed = driver.BARE_ESCAPE.sub(driver.ESCAPE_KEY, "\x1bj\x1b[A\x1b")
    assert [event.key for event in XTermParser().feed(typed)] == ["escape", "j", "up", "escape"]


async def test_output_reaches_its_driver_until_the_app_exits(monkeypatch):
    app, written = App(), []
    async with app.run_test():
        with monkeypatch.context() as patch:
            patch.setattr(app, "_driver", SimpleNamespace(write=written.append))
            driver.write(app, "in time")
            app.exit()
            driver.write(app, "too late")
    assert written == ["in time"]
