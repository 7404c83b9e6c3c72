"""Load: agents measure and report it, and load servers publish it."""
