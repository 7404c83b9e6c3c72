"""The job queue as a pure state machine: events in, effects out, the time passed in, no I/O."""
