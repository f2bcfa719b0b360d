"""One dream from lock to commit, and the other changes to a memory."""
