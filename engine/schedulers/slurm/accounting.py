"""Ended jobs from `sacct`, at sites that have an accounting database."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress

from engine.model.base import Caller
from engine.schedulers.site.commands import Outage
from engine.schedulers.site.source import Found
from engine.schedulers.slurm import rows
from engine.schedulers.slurm.commands import SlurmCommands, separator

# squeue's name for each of sacct's fields. The first and last hold no line break.
FIELDS = {
    "JobID": "JobArrayID",
    "JobName": "Name",
    "User": "UserName",
    "Partition": "Partition",
    "State": "State",
    "Priority": "PriorityLong",
    "Submit": "SubmitTime",
    "Start": "StartTime",
    "End": "EndTime",
    "Timelimit": "TimeLimit",
    "NCPUS": "NumCPUs",
    "NodeList": "NodeList",
    "ExitCode": "exit_code",
    "WorkDir": "WorkDir",
    "Account": "Account",
    "QOS": "QOS",
}
LAST = "JobIDRaw"
# From 24.05 sacct knows the output's path; before that, only the line that submitted the job.
OUTPUT_FIELDS = ("StdOut", "SubmitLine")


class Accounting:
    def __init__(self, commands: SlurmCommands) -> None:
        self._commands = commands
        self._output_fields: Sequence[str] = OUTPUT_FIELDS

    async def jobs(self, caller: Caller, selection: Sequence[str]) -> list[Found]:
        """None where there is no database, or it is out of reach."""
        for field in self._output_fields:
            between = separator()
            words = ["sacct", "--noheader", "--parsable2", "--allocations", *selection]
            words += [f"--delimiter={between}", f"--format={','.join((*FIELDS, field, LAST))}"]
            with suppress(Outage):
                done = await self._commands.run(words, caller)
                if not done.status:
                    return parse(done.out, between.encode(), field)
                if "Invalid field" in done.err:
                    self._output_fields = OUTPUT_FIELDS[1:]
                    continue
            break
        return []


def parse(listing: bytes, between: bytes, output_field: str) -> list[Found]:
    """sacct has no record separator, so fields are counted: each last one runs into a first."""
    names = [*FIELDS.values(), output_field, "JobID"]
    cells, step = listing.split(between), len(names) - 1
    found = []
    for start in range(0, len(cells) - step, step):
        fields = dict(zip(names, cells[start : start + step + 1], strict=True))
        fields["JobArrayID"] = fields["JobArrayID"].rpartition(b"\n")[2]
        fields["JobID"] = fields["JobID"].partition(b"\n")[0]
        fields["State"] = fields["State"].partition(b" ")[0]  # as `CANCELLED by 0`
        fields.setdefault("StdOut", _output_option(fields.get("SubmitLine", b"")))
        found.append(rows.found({**fields, "Reason": b""}))
    return found


def _output_option(line: bytes) -> bytes:
    """Of sbatch's own options: an `-o` after the script or in `--wrap` is the job's."""
    options = line.partition(b" --wrap")[0]
    match = re.match(rb"\S+(?: -\S+(?: [^-\s]\S*)?)*? (?:-o ?|--output[= ])(\S+)", options)
    return match[1] if match else b""
