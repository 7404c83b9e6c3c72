"""The commands. Each module has `configure(parser)` and `run(args)`, which returns the status."""
