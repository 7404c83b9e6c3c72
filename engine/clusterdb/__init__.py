"""The PSE cluster database: its records, the partitions that follow from them, and access."""
