"""What every pane is drawn with."""
