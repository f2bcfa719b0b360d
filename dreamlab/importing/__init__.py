"""Logs, memory files and Hexbot homes into the store."""
