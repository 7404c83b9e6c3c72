"""Targets for what the console reads."""

import os
from unittest.mock import patch

from rich.cells import cell_len

import themes
from console import query, settings
from console.log import trimmed
from console.widgets.log_tail import _wrapped
from tests.fuzz.registry import saved, target

FIELDS = query.Fields("user", name=lambda row: row[0], user=lambda row: row[1])
ROWS = [("train[1] a b", "user1"), ("a" * 60, "user10 ops")]


@target('train user:user1,us*r !name:"a b" -x')
def console_filter(text):
    list(filter(query.parse(text, FIELDS), ROWS))
    query.natural(text)


@target(
    (themes.SHIPPED / "dark.yaml").read_bytes(),
    b"text: not bold rgb(1,2,3) on color(17)\nlink: link x uu\n",
)
def theme_files(data):
    for style in themes.load(str(saved("theme.yaml", data))).values():
        style.render("text")


@target(b"quit: ctrl+q f10\nhelp: [f1, '?']\n")
def key_files(data):
    with patch.dict(
        os.environ, XDG_CONFIG_HOME=str(saved("pse-console/keys.yaml", data).parents[1])
    ):
        settings.keys()


@target(b"\x1b[1;31m10%\r\x1b]0;title\x07\x1b(B\tdone \xe6\x97\xa5e\xcc\x81\xff\r\n")
def log_lines(data):
    """Nothing that acts on a terminal is left, and each row fits."""
    for row in _wrapped(trimmed(data), 20):
        assert row.isprintable() and cell_len(row) <= 20
