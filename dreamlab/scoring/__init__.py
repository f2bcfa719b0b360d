"""What replayed memories hold, and where the rest was lost."""
