"""One directive: `verb object [names] [attributes]`. Errors and their carets are PBS's."""

from __future__ import annotations

import re
from typing import cast

from engine.model.base import Record
from engine.model.manage import Assignment, Kind
from engine.qmgr import schema

# Any prefix will do, the first match winning.
VERBS = (
    *("create", "delete", "set", "unset", "list", "print", "active", "import", "export"),
    *("help", "?", "quit", "exit", "history"),
)
LONE_VERBS = ("help", "?", "quit", "exit", "history")
OBJECTS = ("server", "queues", "nodes", "resource", "sched", "hook", "pbshook")

BLANKS = re.compile(r"\s*")
OPERATOR = re.compile(r"[-+]?=")
WORD = re.compile(r"(?:(?![-+]?=)\S)*")
ATTRIBUTE = re.compile(r"(?:(?![-+]?=)[^\s.,])*")
RESOURCE = re.compile(r"(?:(?![-+]?=)[^\s,])*")
TOKEN = re.compile(r"\S*")
VALUE = re.compile(r"""(?:"[^"]*"|'[^']*'|[^\s,"'])*""")
LIMITS = re.compile(r"""(?:"[^"]*"|'[^']*'|[^,"'])*""")  # these may have blanks without quotes
QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")


class Misread(Exception):
    """`status` is 1 for the verb, 2 for the object, 3 for the names and 4 for the rest."""

    def __init__(self, text: str, status: int) -> None:
        super().__init__(text)
        self.status = status


class Name(Record, frozen=True):
    name: str  # empty for all objects
    server: str = "default"


class Directive(Record, frozen=True):
    verb: str
    kind: str = ""
    names: tuple[Name, ...] = ()
    assignments: tuple[Assignment, ...] = ()
    # A content type, an encoding and a file, for `import` and `export`; a topic, for `help`.
    words: tuple[str, ...] = ()


class _Cursor:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0

    def take(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self.text, self.at)
        self.at = match.end() if match else self.at
        return match[0] if match else ""

    def peek(self) -> str:
        """The next character that is no blank, to which it moves."""
        self.take(BLANKS)
        return self.text[self.at : self.at + 1]

    def word(self) -> str:
        self.take(BLANKS)
        return self.take(WORD)

    def error(self, at: int | None = None, status: int = 4) -> Misread:
        caret = " " * (self.at if at is None else at) + "^"
        return Misread(f"qmgr: Syntax error\n{self.text}\n{caret}", status)


def parse(text: str) -> Directive:
    cursor = _Cursor(text.lstrip())
    word = cursor.word()
    verb = _completed(word, VERBS)
    if not verb:
        raise Misread(f"qmgr: Illegal operation: {word}\nTry 'help' if you are having trouble.", 1)
    word = cursor.word()
    if verb in LONE_VERBS:
        return Directive(verb, words=(word,))
    kind = _completed(word, OBJECTS).removesuffix("s")
    if not kind:
        fault = f"Illegal object type: {word}." if word else "No object type given"
        raise Misread(f"qmgr: {fault}", 2)
    names = _names(cursor, kind)
    if verb in ("import", "export"):
        return Directive(verb, kind, names, words=_transfer(cursor, verb))
    start = cursor.at
    assignments = _assignments(cursor, verb)
    if (verb in ("set", "unset") and not assignments) or (verb == "active" and assignments):
        raise cursor.error(start)
    return Directive(verb, kind, names, assignments)


def _completed(word: str, choices: tuple[str, ...]) -> str:
    return next((choice for choice in choices if word and choice.startswith(word)), "")


def _names(cursor: _Cursor, kind: str) -> tuple[Name, ...]:
    word = cursor.word()
    start = offset = cursor.at - len(word)
    if not word or _is_attribute(cursor, kind, word):
        cursor.at = start
        return ()
    names = []
    for item in word.split(","):
        name, at, server = item.partition("@")
        if not re.match("[A-Za-z0-9@]" if kind == "node" else "[A-Za-z@]", item):
            raise cursor.error(max(start, offset - 1), 3)
        offset += len(item) + 1
        if at and not server:
            raise cursor.error(offset - 2, 3)
        if name == "default" and kind in ("server", "hook", "pbshook"):
            name = ""
        names.append(Name(name, server or (kind == "server" and name) or "default"))
    return tuple(names)


def _is_attribute(cursor: _Cursor, kind: str, word: str) -> bool:
    """The names may be left out. `priority` is a queue's name unless an operator follows it."""
    if kind not in ("server", "queue", "node", "sched"):
        return False
    first = re.split("[.,]", word)[0]
    known = schema.spelled(cast(Kind, kind.replace("sched", "server")), first)
    is_assigned = re.match(r"\s*[-+]?=", cursor.text[cursor.at :])
    return known == first or bool(known and is_assigned)


def _assignments(cursor: _Cursor, verb: str) -> tuple[Assignment, ...]:
    start, found = cursor.at, []
    while cursor.peek():
        found.append(_assignment(cursor, verb, start))
        if cursor.peek() not in ("", ","):
            raise cursor.error()
        if cursor.peek():
            cursor.at += 1
            if not cursor.peek():
                raise cursor.error()
    return tuple(found)


def _assignment(cursor: _Cursor, verb: str, start: int) -> Assignment:
    attribute = cursor.take(ATTRIBUTE)
    if not attribute:
        raise cursor.error(max(cursor.at, start + 1))
    if cursor.text.startswith(".", cursor.at):
        cursor.at += 1
        if not (resource := cursor.take(RESOURCE)):
            raise cursor.error()
        attribute += f".{resource}"
    if cursor.peek() == "," or (not cursor.peek() and verb not in ("create", "set")):
        return Assignment(attribute)
    operator = cursor.take(OPERATOR)
    if not operator or verb == "unset" or not cursor.peek():
        raise cursor.error()
    declared = schema.ATTRIBUTES["queue"].get(attribute.lower().partition(".")[0], "")
    shape = LIMITS if declared.endswith("limits") else VALUE
    # PBS takes no `&` at all. A comment may have one, since a drain's reason may.
    value = _value(cursor, shape, "" if attribute.lower() == "comment" else "&")
    return Assignment(attribute, value, operator)  # type: ignore[arg-type]


def _value(cursor: _Cursor, shape: re.Pattern[str], banned: str = "&") -> str:
    start = cursor.at
    text = cursor.take(shape)
    unclosed = cursor.text.startswith(('"', "'"), cursor.at)
    if unclosed or any(c == banned or not (c.isprintable() or c.isspace()) for c in text):
        raise cursor.error(start)
    return QUOTED.sub(lambda quoted: quoted[1] or quoted[2] or "", text)


def _transfer(cursor: _Cursor, verb: str) -> tuple[str, str, str]:
    start = cursor.at
    if not cursor.peek():
        raise cursor.error(start + 1)
    content_type = cursor.take(TOKEN)
    if not cursor.peek():
        raise cursor.error()
    encoding = cursor.take(TOKEN)
    if not cursor.peek() and verb == "import":
        raise cursor.error()
    path = _value(cursor, VALUE)
    if cursor.peek():
        raise cursor.error()
    return content_type, encoding, path
