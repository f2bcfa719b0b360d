"""What a memory should hold, and the matchers that tell whether it does."""
