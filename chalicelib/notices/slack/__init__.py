"""Cards, clicks, reminders and the digest."""
