"""PBS's error numbers and texts. The stray blanks are its own, and scripts match on them."""

from __future__ import annotations

from enum import Enum

from engine.model.base import Refusal

HOOK_ERROR = 15136


class Error(Enum):
    UNDEFINED = 15002, "Undefined attribute "
    READ_ONLY = 15003, "Cannot set attribute, read only or insufficient permission "
    INVALID = 15004, "Invalid request"
    UNAUTHORIZED = 15007, "Unauthorized Request "
    BAD_HOST = 15008, "Access from host not allowed, or unknown host"
    BAD_VALUE = 15014, "Illegal attribute or resource value"
    UNKNOWN_QUEUE = 15018, "Unknown queue"
    QUEUE_EXISTS = 15025, "Queue already exists"
    BUSY = 15027, "Cannot delete busy object"
    LONG_QUEUE_NAME = 15028, "Queue name too long"
    UNSUPPORTED = 15029, "No support for requested service"
    INCOMPLETE_QUEUE = 15030, "Cannot enable queue, incomplete definition"
    UNKNOWN_RESOURCE = 15035, "Unknown resource"
    DUPLICATE = 15055, "Duplicate entry in list "
    UNKNOWN_NODE = 15062, "Unknown node "
    LONG_NODE_NAME = 15065, "Node name is too big"
    NODE_EXISTS = 15066, "Node name already exists"
    BAD_STATE = 15067, "Illegal value for node state"
    RESOURCE_BUSY = 15174, "Resource busy"

    def __init__(self, code: int, text: str) -> None:
        self.code = code
        self.text = text

    def __call__(self, about: str = "") -> Refusal:
        return Refusal(f"{self.text} {about}" if about else self.text, self.code)


UNKNOWN = {
    "queue": Error.UNKNOWN_QUEUE,
    "node": Error.UNKNOWN_NODE,
    "resource": Error.UNKNOWN_RESOURCE,
}
EXISTS = {"queue": Error.QUEUE_EXISTS, "node": Error.NODE_EXISTS, "resource": Error.DUPLICATE}


def hook_error(text: str) -> Refusal:
    """Lines after the first are ours: a cause that PBS would not have told."""
    return Refusal(text, HOOK_ERROR)
