"""What the keys do to rows."""
