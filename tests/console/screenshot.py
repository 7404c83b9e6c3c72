"""Writes docs/screenshot.svg from the running sample: `python -m tests.console.screenshot`."""

import asyncio
import os
import re
from contextlib import closing
from pathlib import Path

from console.app import ConsoleApp
from console.feed import Feed
from engine.farm import open_sample

SECONDS = 70  # for the histories to fill
SIZE = (150, 40)


async def take(farm):
    with closing(Feed(farm, read_only=False)) as feed:
        app = ConsoleApp(feed)
        app.wear("dark")
        async with app.run_test(size=SIZE):
            await asyncio.sleep(SECONDS)
            return app.export_screenshot()


if __name__ == "__main__":
    os.environ.pop("NO_COLOR", None)
    with closing(open_sample()) as farm:
        farm.label = "the sample"
        svg = asyncio.run(take(farm))
    # The picture is to need nothing from the network.
    svg = re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code, monospace", "Fira Code, DejaVu Sans Mono, Menlo, monospace")
    (Path(__file__).parents[2] / "docs/screenshot.svg").write_text(svg)
