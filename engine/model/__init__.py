"""What crosses the wire: rows, requests and agent messages, a file for each subject."""
