"""One dream from lock to commit, and what is due."""
