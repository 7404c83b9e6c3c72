"""What every service stands on: a clock, tables, the door, the log and the link to agents."""
