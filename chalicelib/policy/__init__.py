"""What operators ask for: rules, limits, the window and pauses."""
