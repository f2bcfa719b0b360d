"""What a dream reads: windows and caps. No store, network or clock."""
