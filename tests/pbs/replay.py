"""Stands in for PBS's commands, from recordings of OpenPBS 23.06.06: `replay.py STATE COMMAND…`.

Each call is added to STATE/calls. A file in STATE takes the place of the recording of that name;
STATE/answer, as `[command, status, stderr]`, is that command's answer; STATE/down is an outage.
"""

import json
import os
import re
import sys

RECORDINGS = os.path.join(os.path.dirname(__file__), "recordings")
LISTINGS = {
    "qstat -f -w": "qstat_f_wide.txt",
    "qstat -fx -t -w": "qstat_fxt_wide.txt",
    "qstat -Qf -w": "qstat_Qf_wide.txt",
    "qstat -Bf -w": "qstat_Bf_wide.txt",
    "pbsnodes -av -F json": "pbsnodes_av.json",
    "pbs_rstat -f": "pbs_rstat_f.txt",
    "qmgr -c list hook": "list_hook.txt",
}


def read(state, name):
    folder = state if os.path.exists(f"{state}/{name}") else RECORDINGS
    with open(f"{folder}/{name}", "rb") as file:
        return file.read()


def by_id(state, ids):
    records = re.findall(rb"(?s)Job Id: (\S+)\.head(\n.*?\n\n)", read(state, "qstat_fxt_wide.txt"))
    out, err = b"", ""
    for id in ids:
        own = id.partition(".")[0].encode()
        found = [
            r for r in records if r[0] == own or (own[-2:] == b"[]" and r[0].startswith(own[:-1]))
        ]
        out += b"".join(b"Job Id: %s.head%s" % record for record in found)
        err += "" if found else f"qstat: Unknown Job Id {own.decode()}.head\n"
    return 153 if err else 0, out, err


def answer(state, words):
    line = " ".join(words)
    if os.path.exists(f"{state}/down"):
        cases = map(json.loads, read(state, "commands.jsonl").splitlines())
        down = {case["command"].split()[0]: case for case in cases if case["server"] == "down"}
        case = down.get(words[0], down["qstat"])
        return case["exit"], case["stdout"].encode(), case["stderr"]
    if os.path.exists(f"{state}/answer"):
        command, status, err = json.loads(read(state, "answer"))
        if line.startswith(command):
            return status, b"", err
    if line in LISTINGS:
        return 0, read(state, LISTINGS[line]), ""
    if words[0] == "qstat":
        return by_id(state, [word for word in words[1:] if word[0] != "-"])
    if words[0] == "qsub":
        with open(f"{state}/script", "wb") as script:
            script.write(sys.stdin.buffer.read())
        return 0, b"1746.head\n", ""
    return 0, b"import pbs\n" if line.startswith("qmgr -c export") else b"", ""


if __name__ == "__main__":
    state, *words = sys.argv[1:]
    with open(f"{state}/calls", "a") as calls:
        print(json.dumps(words), file=calls)
    status, out, err = answer(state, words)
    sys.stdout.buffer.write(out)
    sys.stderr.write(err)
    sys.exit(status)
