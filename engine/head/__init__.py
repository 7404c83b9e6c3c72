"""The head: the scheduler's services behind the door, and the sessions that reach it."""
