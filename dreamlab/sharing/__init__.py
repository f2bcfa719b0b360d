"""An experiment as one file, which opens in any workspace."""
