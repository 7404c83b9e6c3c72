"""A run of qmgr: one directive, a script, or the prompt."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable

from engine.client import Client
from engine.model.base import Record
from engine.model.text import printable
from engine.qmgr.language import content, script
from engine.qmgr.language.executor import Executor
from engine.qmgr.language.grammar import Directive, Misread, parse

NO_SERVER = 3


class Options(Record, frozen=True):
    command: str | None = None
    servers: tuple[str, ...] = ()
    abort: bool = False
    echo: bool = False
    syntax_only: bool = False
    quiet: bool = False


class Session:
    def __init__(self, client: Client, options: Options) -> None:
        self._options = options
        self._executor = Executor(client, options.quiet, options.abort)
        self._history: Callable[[], dict[str, str]] = dict

    def run(self) -> int:
        options = self._options
        if not all(map(self._executor.reaches, options.servers)):
            return NO_SERVER
        if options.command is not None:
            return self._run_all([options.command] if options.command.strip() else [])
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            return self._run_all(script.directives(script.standard_input))
        # Imported late: only a person needs line editing.
        from engine.qmgr.language.prompt import Prompt

        prompt = Prompt()
        self._history = prompt.history
        status = self._run_all(script.directives(prompt.read))
        return status if options.abort else 0

    def _run_all(self, texts: Iterable[str]) -> int:
        """The status is that of the last error, however much went well after it."""
        status, abort = 0, self._options.abort
        for text in texts:
            if self._options.echo:
                print(text)
            try:
                directive = parse(text)
            except Misread as misread:
                self._executor.tell(str(misread))
                status = 1 if abort else misread.status
            else:
                if directive.verb in ("quit", "exit"):
                    break
                if failure := self._run_one(directive):
                    status = 2 if abort else failure
            sys.stdout.flush()
            if status and abort:
                break
        return status

    def _run_one(self, directive: Directive) -> int:
        if directive.verb in ("help", "?"):
            from engine.qmgr.language.help import help_on

            print(f"{help_on(directive.words[0])}\n")
        elif directive.verb == "history":
            count = int(directive.words[0][:9]) if directive.words[0].isdecimal() else 0
            for number, line in list(self._history().items())[-count:]:
                print(f"{number}\t{line}")
        else:
            try:
                data = self._imported(directive)
                return 0 if self._options.syntax_only else self._executor.execute(directive, data)
            except content.FileFault as fault:
                print(printable(str(fault)), file=sys.stderr)
                return 1
        return 0

    def _imported(self, directive: Directive) -> bytes:
        """Content inside a script is taken whatever comes of it, lest it be read as directives."""
        if directive.verb != "import":
            return b""
        _, encoding, path = directive.words
        inline = path == "-" and self._options.command is None
        return content.read(path, encoding) if inline or not self._options.syntax_only else b""
