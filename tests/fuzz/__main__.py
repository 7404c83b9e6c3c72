"""Tries each target with long inputs, then fuzzes it in a process of its own.

Inputs worth keeping gather in .fuzz/corpus, and the shortest one for each fault in .fuzz/faults.
"""

import argparse
import re
import resource
import subprocess
import sys
from pathlib import Path

from tests.fuzz.stretch import MEMORY_CAP, fault_of, stretched

SLOW_SECONDS = 3  # of CPU, with the fuzzer's own cost
# What a fuzzer is slow to find by itself.
WORDS = (
    *("9" * 20, "9" * 400, "1e999", "1e300", "NaN", "-1", "[" * 40, "--", str(1 << 63)),
    *("\\ud800", "\\U00110000", "\\0", "\\u0000", "!!%c0%80", "²", "٣", "İ", "ß"),
    *("\u2028", "\x85", "\xa0", "\ufeff", "\u200d", "\ufe0f"),
)


class Faults:
    """Keeps the shortest input for each, so that the search can go on to others."""

    def __init__(self, name, folder):
        self.shortest = {}
        self.prefix = f"{folder}/faults/{name}-"
        Path(self.prefix).parent.mkdir(parents=True, exist_ok=True)

    def note(self, fault, data):
        if fault and len(data) < self.shortest.get(fault, sys.maxsize):
            if fault not in self.shortest:
                print(f"  {self.prefix}{fault}", flush=True)
            self.shortest[fault] = len(data)
            Path(self.prefix + fault).write_bytes(data)


def main():
    parser = argparse.ArgumentParser("python -m tests.fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", help="default: all")
    parser.add_argument("--seconds", type=int, default=120, help="of fuzzing for each target")
    parser.add_argument("--only", choices=("stretch", "fuzz"))
    parser.add_argument("--folder", type=Path, default=Path(".fuzz"))
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    if args.child:
        fuzz(*args.targets, args.seconds, args.folder)
    from tests.fuzz.targets import TARGETS

    passed = True
    for name in args.targets or TARGETS:
        if args.only != "fuzz":
            passed &= stretch(name, TARGETS[name], args.folder)
        if args.only != "stretch":
            passed &= fuzz_in_child(name, args.seconds, args.folder)
    return 0 if passed else 1


def stretch(name, target, folder):
    faults, runs = Faults(name, folder), 0
    for seed in target.seeds:
        for data in stretched(seed):
            faults.note(fault_of(target, data), data)
            runs += 1
    print(f"{name}: {runs:,} long inputs", flush=True)
    return not faults.shortest


def fuzz_in_child(name, seconds, folder):
    command = ["-m", "tests.fuzz", "--child", f"--seconds={seconds}", f"--folder={folder}", name]
    child = subprocess.run([sys.executable, *command], capture_output=True, errors="replace")
    done = re.search(r"Done (\d+) runs", child.stderr)
    outcome = f"{int(done[1]):,} runs in {seconds} s" if done else child.stderr[-3000:]
    print(f"{child.stdout}{name}: {outcome}", flush=True)
    return bool(done) and not child.stdout


def fuzz(name, seconds, folder):
    """Never returns. The parsers are imported here, so that the fuzzer sees their branches."""
    import atheris

    with atheris.instrument_imports(include=["engine", "console", "themes"]):
        from tests.fuzz.targets import TARGETS
    target, corpus, faults = TARGETS[name], folder / "corpus" / name, Faults(name, folder)
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in WORDS)
    (folder / "words").write_text("".join(f'"{word}"\n' for word in escaped))
    options = [f"-max_total_time={seconds}", "-timeout=30", f"-artifact_prefix={faults.prefix}"]
    atheris.Setup(
        [name, str(corpus), f"-dict={folder}/words", *options],
        lambda data: faults.note(fault_of(target, data, SLOW_SECONDS), data),
    )
    atheris.Fuzz()


if __name__ == "__main__":
    sys.exit(main())
