"""Keeping a conversation's active context small: one policy a file. No store."""
