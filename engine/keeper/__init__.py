"""The keeper: one small process to a machine, which runs its jobs and outlives the daemons.

Each running job is the child of a shepherd, a fork of the keeper that has the submitter's rights.
Orphans fall to the shepherd, so a job is exactly what lies below it, however it detaches itself.
"""
