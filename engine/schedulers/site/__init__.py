"""What Slurm and PBS share: a site's own scheduler, read and steered through its commands."""
