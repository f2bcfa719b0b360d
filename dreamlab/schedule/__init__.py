"""Dreams and jobs on a schedule, through papermill."""

from dreamlab.schedule.scheduler import serve, tick

__all__ = ["serve", "tick"]
