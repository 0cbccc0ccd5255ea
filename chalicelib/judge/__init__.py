"""Reading an orphan, and what is found."""
