"""One file a table: its columns, and what a filter finds in it."""
