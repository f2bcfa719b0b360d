"""Bots and rooms: their settings, notes, proposals, jobs, edits by hand and deletion."""
