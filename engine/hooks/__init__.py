"""Runs hooks in processes of their own, and commits what they accept."""
