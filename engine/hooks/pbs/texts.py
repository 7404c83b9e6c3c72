"""PBS's types that wrap a text. As there, none is a `str`: a hook calls `str()` first."""

from __future__ import annotations

import math
import re

from engine.hooks.pbs.errors import BadAttributeValueError, BadResourceValueError

PLACE = re.compile(r"free|pack|v?scatter|excl|exclhost|shared|group=\w+")

Increment = int | str


class Text:
    def __init__(self, value: object) -> None:
        self._value = str(value)

    def __repr__(self) -> str:
        return self._value

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and str(other) == str(self)

    def __hash__(self) -> int:
        return hash(self._value)


class select(Text):
    def increment_chunks(self, increment: Increment | dict[int, Increment]) -> select:
        """By a number or a share, as `"50%"`. The chunk that the job starts on is not counted."""
        chunks = []
        for index, chunk in enumerate(self._value.split("+")):
            first, *resources = chunk.split(":")
            if not first.isdigit():
                first, resources = "1", [first, *resources]
            kept = int(index == 0)
            step = increment.get(index) if isinstance(increment, dict) else increment
            chunks.append(":".join([str(kept + _grown(int(first) - kept, step)), *resources]))
        return select("+".join(chunks))


def _grown(count: int, step: Increment | None) -> int:
    if not re.fullmatch(r"[0-9]+|[0-9]+(\.[0-9]*)?%", text := str(step)):
        raise ValueError("bad increment specs")
    if text.endswith("%"):
        return math.ceil(count * (100 + float(text[:-1])) / 100)
    return count and count + int(text)


class place(Text):
    def __init__(self, value: object) -> None:
        super().__init__(value)
        if not all(map(PLACE.fullmatch, self._value.split(":"))):
            raise BadResourceValueError(f"input value {value} not of the right format for 'place'")


class hold_types(Text):
    def __init__(self, value: object) -> None:
        super().__init__(value)
        if not re.fullmatch("[uosp]+|n", self._value):
            raise BadAttributeValueError(
                f"input value {value} not of the right format for 'Hold_Types'"
            )


class acl(Text):
    pass


class args(Text):
    pass


class checkpoint(Text):
    pass


class depend(Text):
    pass


class email_list(Text):
    pass


class exec_host(Text):
    pass


class group_list(Text):
    pass


class join_path(Text):
    pass


class keep_files(Text):
    pass


class mail_points(Text):
    pass


class name(Text):
    pass


class project(Text):
    pass


class software(Text):
    pass


class state_count(Text):
    pass


class user_list(Text):
    pass
