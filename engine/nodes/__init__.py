"""Node requests, PBS scripts, and the mapping of MPI processes to hosts."""
