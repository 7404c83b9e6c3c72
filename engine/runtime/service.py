"""What a service in the head and a duty in an agent have in common: both are parts."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from typing import Any, TypeVar

from engine.model.base import Record

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

log = logging.getLogger("engine")


def handles(*kinds: type[Record]) -> Callable[[F], F]:
    """Marks a method, plain or async, as the one that takes these requests or messages.

    It is called with `(caller, request)` or with `(message)`, and raises `Refusal` to refuse.
    """

    def mark(method: F) -> F:
        method.handles = kinds  # type: ignore[attr-defined]
        return method

    return mark


def log_loop_faults() -> None:
    """asyncio would print them: into nothing, or over the console."""
    asyncio.get_running_loop().set_exception_handler(
        lambda loop, fault: log.error("%s", fault["message"], exc_info=fault.get("exception"))
    )


async def settled(result: T | Awaitable[T]) -> T:
    return await result if isinstance(result, Awaitable) else result


class Part:
    """Parts are all made, then started in order, and stopped in reverse."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    def handlers(self) -> Iterator[tuple[type[Any], Callable[..., Any]]]:
        for name in dir(type(self)):
            for kind in getattr(getattr(type(self), name), "handles", ()):
                yield kind, getattr(self, name)

    async def start(self) -> None:
        pass

    async def stop(self) -> None:
        """Cancels what `spawn` started. An override calls this too."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def joined(self, host: str) -> None:
        """The link between the head and this host's agent is up, for the first time or again."""

    def left(self, host: str) -> None:
        """That link is lost."""

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Runs in the background until it ends or the part stops."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("%s failed", type(self).__name__, exc_info=error)
