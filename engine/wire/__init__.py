"""Frames and sockets."""
