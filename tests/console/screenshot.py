"""Writes docs/screenshot.svg from the running sample: `python -m tests.console.screenshot`."""

import asyncio
import os
import re
from contextlib import closing
from pathlib import Path

from console.app import ConsoleApp
from console.feed import Feed
from engine.farm import open_sample
from engine.model.job_requests import Submit

SECONDS = 70  # for the histories to fill
SIZE = (150, 44)
# The sample's own jobs are too light to show as load. Name, partition, seconds of work and rest.
HEAVIER = [("simulate", "FAST1", 3, 6), ("render", "FAST2", 0.4, 1.3), ("index", "desks", 1, 7)]


def add_work(client):
    login = client.login()
    for name, partition, work, rest in HEAVIER:
        script = f"while :; do timeout {work} sha256sum /dev/zero; sleep {rest}; done"
        command = (b"sh", b"-c", script.encode())
        client.call(Submit(command, b"/", login.environment, name=name, partition=partition))


async def take(farm):
    with closing(Feed(farm, read_only=False)) as feed:
        app = ConsoleApp(feed)
        app.wear("dark")
        async with app.run_test(size=SIZE):
            await asyncio.sleep(SECONDS)
            app.draw()
            return app.export_screenshot()


if __name__ == "__main__":
    os.environ.pop("NO_COLOR", None)
    with closing(open_sample()) as farm:
        farm.label = "the sample"
        with farm.connect() as client:
            add_work(client)
        svg = asyncio.run(take(farm))
    # The picture is to need nothing from the network.
    svg = re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code, monospace", "Fira Code, DejaVu Sans Mono, Menlo, monospace")
    # For viewers that ignore `textLength` or trim blanks: a column is 12.2 px.
    svg = svg.replace("font-size: 20px", "font-size: 20.27px")
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    (Path(__file__).parents[2] / "docs/screenshot.svg").write_text(svg)
