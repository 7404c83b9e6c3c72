"""The agent on each machine: it keeps jobs, runs sensors and hooks, and reports load."""
