"""What a load server and an agent say to each other."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta

from engine.model.base import Message

ADDRESS_LIMIT = 32

Figure = Annotated[float, Meta(ge=0, le=1e9)]
Count = Annotated[int, Meta(ge=0, le=1 << 62)]
Address = Annotated[str, Meta(max_length=45)]


class LoadOrders(Message, frozen=True):
    """Report now, and from now on like this. They hold when the link is lost."""

    period: int  # seconds; 0 for no more reports
    window: int = 30  # seconds over which the load is averaged
    local: bool = False
    filesystems: tuple[str, ...] = ()


class LoadReport(Message, frozen=True, array_like=True, gc=False):
    """Complete in itself, so that any load server can start from any one."""

    load: Figure
    cpu: Figure | None  # per cent; None until there are two samples
    cpus: Count
    memory: Count
    memory_used: Count
    missing: tuple[str, ...] = ()
    addresses: Annotated[tuple[Address, ...], Meta(max_length=ADDRESS_LIMIT)] = ()
