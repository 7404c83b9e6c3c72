"""Whole screens: the views, and the detail of each kind of row."""
