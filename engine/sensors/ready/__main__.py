"""`python -m engine.sensors.ready [--once] NAME...`; `--once` is for a loop of the caller's own."""

from __future__ import annotations

import json
import sys
import time

from engine.sensors.ready import choose

PERIOD = 15


def report(words: list[str]) -> None:
    for word in words:
        if not (sensor := choose(word)):
            sys.exit(f"no ready sensor {word!r}; there are scratch[=FOLDER], temperatures and gpus")
        try:
            for entry in sensor():
                print("-", json.dumps(entry, ensure_ascii=False))
        except Exception as error:  # a broken driver must not cost the other readings
            print(f"{word}: {error}", file=sys.stderr)


def main(arguments: list[str]) -> None:
    if "--once" in arguments:
        return report([word for word in arguments if word != "--once"])
    while True:
        report(arguments)
        print("---", flush=True)
        time.sleep(PERIOD)


if __name__ == "__main__":
    main(sys.argv[1:])
