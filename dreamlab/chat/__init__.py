"""Live conversations: appending, the context for the next turn, and taking that turn."""
