"""Replay, probes and scores."""
