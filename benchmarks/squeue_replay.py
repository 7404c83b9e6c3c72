"""A stand-in for squeue that lists each of a real queue's jobs ten times, from a recording.

    squeue_replay.py REAL_SQUEUE CACHE_FOLDER ARGUMENT...

A format is recorded when it is first asked for. Ids are known by their look, so the real queue's
must begin at 7,000,000.
"""

import os
import re
import sys
import zlib

FIRST_ID = 7_000_000
COPIES = 10
SEPARATOR = rb"<[A-Za-z0-9+/]{8}"  # the console draws new ones for each call


def record(path: str, command: list[bytes], marks: dict[bytes, bytes]) -> None:
    import subprocess

    listing = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    for mark, separator in marks.items():
        listing = listing.replace(separator, mark)
    with open(f"{path}.{os.getpid()}", "wb") as file:
        for copy in range(COPIES):
            file.write(re.sub(rb"(?<![0-9])70(?=[0-9]{5}(?![0-9]))", b"7%d" % copy, listing))
    os.rename(file.name, path)


def main(real: bytes, cache: bytes, *arguments: bytes) -> None:
    if any(word.startswith((b"-j", b"--job")) for word in arguments):
        os.execv(real, [real, *arguments])
    line = b" ".join(arguments)
    marks = dict(zip((b"\1", b"\2"), dict.fromkeys(re.findall(SEPARATOR, line)), strict=False))
    path = f"{os.fsdecode(cache)}/{zlib.crc32(re.sub(SEPARATOR, b'', line))}"
    if not os.path.exists(path):
        record(path, [real, *arguments], marks)
    with open(path, "rb") as file:
        while chunk := file.read(1 << 16):
            for mark, separator in marks.items():
                chunk = chunk.replace(mark, separator)
            sys.stdout.buffer.write(chunk)


if __name__ == "__main__":
    main(*map(os.fsencode, sys.argv[1:]))
