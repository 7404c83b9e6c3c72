"""`pse-console`."""

from __future__ import annotations

import argparse
import gc
import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import closing

from console.actions import VIEWS
from console.feed import Feed
from engine import __version__, farm
from engine.model.base import Refusal
from engine.model.text import printable

# The engine may run in another thread, and must not keep a key waiting for 5 ms at a time.
SWITCH_SECONDS = 0.001
ENDING_SIGNALS = (signal.SIGHUP, signal.SIGTERM, signal.SIGINT)


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pse-console", description="Watch and run a compute cluster. Inside, ? lists the keys."
    )
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "--farm", help="a cluster folder, ssh://[user@]host[:port][/folder], slurm or pbs"
    )
    which.add_argument("--sample", action="store_true", help="run a scratch copy of the sample")
    parser.add_argument("--view", choices=VIEWS, default=VIEWS[0], help="the view to open")
    parser.add_argument("--read-only", action="store_true", help="change nothing, ever")
    parser.add_argument(
        "--theme", default="", help="dark, light, high-contrast, 16-colour or a file"
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    args = parser().parse_args(arguments)
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.set_threshold(20_000)  # rows hold no cycles, and imports leave little to collect
    try:
        return _run(args)
    except Refusal as refusal:
        lines = map(printable, str(refusal).splitlines())
        print("pse-console:", "\n".join(lines), file=sys.stderr)
        return 1


def _run(args: argparse.Namespace) -> int:
    ending = _Ending()
    found = farm.open_sample() if args.sample else farm.locate(args.farm)
    keep = False
    try:
        ending.arm()
        with closing(Feed(found, args.read_only)) as feed:
            if not (sys.stdin.isatty() and sys.stderr.isatty()):
                raise Refusal("this needs a terminal; over ssh, use `ssh -t`")
            if all(os.get_terminal_size(sys.stdin.fileno())):
                for name in ("COLUMNS", "LINES"):  # if exported, they would outlast every resize
                    os.environ.pop(name, None)
            # Imported only now, so that the first rows are fetched meanwhile.
            from console.app import ConsoleApp

            app = ConsoleApp(feed, args.view, args.theme, _speaks_unicode())
            ending.leave = lambda number: feed.post(app.shell.end, number == signal.SIGHUP)
            keep = app.run_on_terminal()
            return app.return_code or 0
    finally:
        ending.leave = lambda number: None
        found.close(keep)


class _Ending:
    """A hang-up or a kill ends the console as `q` does, so that it tidies up."""

    def __init__(self) -> None:
        self._signalled = False
        self.leave: Callable[[int], None] = self._note
        for number in ENDING_SIGNALS:
            signal.signal(number, lambda number, frame: self.leave(number))

    def _note(self, number: int) -> None:
        self._signalled = True

    def arm(self) -> None:
        """There is now something to tidy up, and a `finally` to do it."""
        self.leave = lambda number: sys.exit(1)
        if self._signalled:
            sys.exit(1)


def _speaks_unicode() -> bool:
    """By the user's locale. In the C locale, Python has put a LC_CTYPE of its own over it."""
    names = ("LC_ALL", "LANG") if sys.flags.utf8_mode else ("LC_ALL", "LC_CTYPE", "LANG")
    locale = next(filter(None, map(os.environ.get, names)), "")
    return "utf8" in locale.lower().replace("-", "")
