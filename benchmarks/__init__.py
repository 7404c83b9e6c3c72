"""Each module's `run()` yields results; `python -m benchmarks [NAME...]` prints them."""
