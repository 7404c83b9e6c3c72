"""RESS: sensors, the resources that they report, and what jobs require of those."""
