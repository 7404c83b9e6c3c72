"""Colour themes and their loader. A theme gives each role a style, as `bold red on black`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import yaml
from platformdirs import user_config_path
from rich.errors import StyleSyntaxError
from rich.style import Style

from engine.model.base import Refusal

Palette = dict[str, Style]

SHIPPED = Path(__file__).parent
FILE_LIMIT = 64 << 10
# Every role, as it looks under NO_COLOR and wherever a theme leaves it out.
PLAIN = {
    "text": "none",
    "dim": "none",
    "border": "none",
    "focus": "bold",
    "title": "bold",
    "heading": "bold",
    "accent": "none",
    "link": "underline",
    "good": "none",
    "warn": "bold",
    "bad": "bold",
    "cursor": "reverse",
    "mark": "bold",
    "match": "reverse",
    "key": "bold",
}


def available() -> dict[str, Path]:
    folders = (SHIPPED, user_config_path("pse-console") / "themes")
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.yaml"))}


def plain() -> Palette:
    return {role: Style.parse(style) for role, style in PLAIN.items()}


def load(name: str) -> Palette:
    """By its name, or the path of its file."""
    path = available().get(name, Path(name))
    if not path.is_file():
        raise Refusal(f"there is no theme {name}; choose from {', '.join(available())}")
    palette = plain()
    for role, (style, place) in read_mapping(path).items():
        if role not in PLAIN:
            raise Refusal(f"{place}: {role!r} is not a role; choose from {', '.join(PLAIN)}")
        if not style:
            raise Refusal(f'{place}: {role} has no style; put a colour in quotes, as "#ff8800"')
        try:
            palette[role] = Style.parse(str(style)).clear_meta_and_links()
        except (StyleSyntaxError, ValueError) as error:
            raise Refusal(f"{place}: {error}; write a style like 'bold red on black'") from error
    return {role: palette["text"] + style for role, style in palette.items()}


def read_mapping(path: Path) -> dict[str, tuple[Any, str]]:
    """A YAML file of `name: text` or `name: [text, ...]`: each value, with its file and line."""
    try:
        if path.stat().st_size > FILE_LIMIT:
            raise Refusal(f"{path} is larger than {FILE_LIMIT >> 10} kB")
        root = yaml.compose(path.read_bytes(), yaml.BaseLoader)
    except OSError as error:
        raise Refusal(f"cannot read {path}: {error.strerror}") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise Refusal(f"{path}:{line}: {error.problem}") from error
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        raise Refusal(f"{path}: not readable as YAML; save it as UTF-8 text") from error
    if root is None:
        return {}
    if not isinstance(root, yaml.MappingNode):
        raise Refusal(f"{path}:{root.start_mark.line + 1}: write one `name: value` to a line")
    found: dict[str, tuple[Any, str]] = {}
    for name, value in root.value:
        place = f"{path}:{name.start_mark.line + 1}"
        listed = isinstance(value, yaml.SequenceNode)
        items = value.value if listed else [value]
        if not all(isinstance(node, yaml.ScalarNode) for node in (name, *items)):
            raise Refusal(f"{place}: write one `name: value` to a line")
        if name.value in found:
            raise Refusal(f"{place}: {name.value} is set twice; keep one")
        found[name.value] = ([item.value for item in items] if listed else value.value, place)
    return found
