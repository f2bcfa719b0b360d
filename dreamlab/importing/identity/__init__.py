"""Which stored conversation a log belongs to, where ids do not tell."""
