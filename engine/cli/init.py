from __future__ import annotations

import argparse
import shlex

from engine.farm import new, sample
from engine.model.folder import Folder


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR")
    parser.add_argument(
        "--sample", action="store_true", help="copy the sample cluster, with its sensors and hooks"
    )


def run(args: argparse.Namespace) -> int:
    folder = Folder(args.folder)
    new.refuse_existing(folder)
    (sample.create if args.sample else new.create)(folder)
    print(f"made {folder.root}; next:\n  export PSE_FARM={shlex.quote(str(folder.root))}\n  pse up")
    return 0
