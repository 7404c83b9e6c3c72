"""This machine's name."""

from __future__ import annotations

import os
import re


def this_host() -> str:
    return re.sub(r"[^\w-]", "-", os.uname().nodename.partition(".")[0])
