"""The commands. Each module has `configure(parser)` and `run(args)`, which returns the status."""

import sys

# msgspec imports typing_extensions if it can, and needs nothing of it on our Pythons. That import
# would take a fifth of a command's time.
if "typing_extensions" not in sys.modules:
    sys.modules["typing_extensions"] = None  # type: ignore[assignment]
    try:
        import msgspec  # noqa: F401
    finally:
        del sys.modules["typing_extensions"]
