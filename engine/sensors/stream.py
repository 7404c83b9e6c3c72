"""A sensor's output, cut into documents."""

from __future__ import annotations

import re

DOCUMENT_LIMIT = 4 << 20
TOO_LONG = f"a document or line is over {DOCUMENT_LIMIT >> 20} MB; end each one with a line `---`"

# At the very end, so that `printf -- ---` before a sleep counts.
_END = re.compile(rb"^(?:\xef\xbb\xbf)?---(?:[ \t\r]*+(?:\n|\Z)|[ \t]++#[^\n]*+\n)", re.MULTILINE)
_CONTENT = re.compile(rb"^(?:\xef\xbb\xbf)?+[ \t\r]*+[^\s#]", re.MULTILINE)
_LONGEST_END = 256


class Documents:
    """Holds the unfinished document, up to the limit."""

    def __init__(self) -> None:
        self.too_long = False  # the unfinished one is being thrown away
        self._buffer = bytearray()

    @property
    def begun(self) -> bool:
        return self.too_long or bool(_CONTENT.search(self._buffer))

    def feed(self, data: bytes) -> list[bytes]:
        """The documents that this ends. One of only blank lines and comments is empty."""
        buffer, start, documents = self._buffer, 0, []
        searched = max(0, len(buffer) - _LONGEST_END)
        buffer += data
        for end in _END.finditer(buffer, searched):
            if not self.too_long:
                document = bytes(buffer[start : end.start()])
                documents.append(document if _CONTENT.search(document) else b"")
            start, self.too_long = end.end(), False
        self._buffer = buffer[start:] if start else buffer
        if self.too_long or len(self._buffer) > DOCUMENT_LIMIT:
            self.too_long = True
            # Enough to find an end that straddles two reads, and to see no line start in it.
            self._buffer = bytearray(b"x") + self._buffer[-_LONGEST_END:]
        return documents
