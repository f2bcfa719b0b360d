"""The files in which other agents keep their memory."""

from dreamlab.formats.memory_files.lines import MemoryFile
from dreamlab.formats.memory_files.places import (
    MEMORY_FORMATS,
    Place,
    holds_memory,
    is_text,
    locate,
)

__all__ = ["MEMORY_FORMATS", "MemoryFile", "Place", "holds_memory", "is_text", "locate"]
