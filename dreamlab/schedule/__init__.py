"""Running notebooks through papermill."""
