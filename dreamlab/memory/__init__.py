"""Entries, stamps, edits, diffs and the checks on text. No store, network or clock."""
