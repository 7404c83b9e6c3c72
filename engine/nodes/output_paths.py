"""Output paths as PBS scripts write them: `logs/`, `~/run.out`, `$PBS_JOBNAME.$PBS_JOBID`."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from engine.model.base import Refusal
from engine.model.text import decode

_VARIABLE = re.compile(rb"\$(?:\{(\w+)\}|([A-Za-z_]\w*))|\^(array_index)\^")
# What only the scheduler knows, by each of its spellings.
_OF_JOB = {
    b"PBS_JOBID": "id",
    b"PBS_JOBNAME": "name",
    **dict.fromkeys((b"PBS_ARRAY_INDEX", b"PBS_ARRAYID", b"array_index"), "index"),
}


def at_submission(path: bytes, environment: Mapping[bytes, bytes]) -> bytes:
    """With the submitter's variables put in. Those of the job are left for `of_job`."""

    def fill(match: re.Match[bytes]) -> bytes:
        if (name := _name(match)) in _OF_JOB:
            return match[0]
        if not environment.get(name):
            raise Refusal(f"{decode(path)[:60]}: {decode(match[0])} is not set; write it out")
        return environment[name]

    return _VARIABLE.sub(fill, re.sub(rb"^~(?=/|\Z)", rb"${HOME}", path))


def of_job(path: bytes, stream: bytes, name: str, id: str, index: str = "") -> bytes:
    """`stream` is o or e, for a file in a folder. The tasks of an array get a file each."""
    if not path or path == os.devnull.encode():
        return path
    if path.endswith(b"/"):
        path += b"${PBS_JOBNAME}." + stream + b"${PBS_JOBID}"
    elif index and not job_fields(path) & {"id", "index"}:
        path += b".${PBS_ARRAY_INDEX}"
    fields = {"id": id, "name": re.sub(r"[/\0]", "_", name), "index": index}

    def fill(match: re.Match[bytes]) -> bytes:
        field = _OF_JOB.get(_name(match))
        return fields[field].encode() if field else match[0]

    return _VARIABLE.sub(fill, path)


def job_fields(path: bytes) -> set[str]:
    """Which of id, name and index the path asks for."""
    return {_OF_JOB[name] for name in map(_name, _VARIABLE.finditer(path)) if name in _OF_JOB}


def _name(match: re.Match[bytes]) -> bytes:
    return match[1] or match[2] or match[3]
