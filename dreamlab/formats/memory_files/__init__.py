"""The files in which people and other agents keep a memory."""

from dreamlab.formats.memory_files.places import (
    MEMORY_FORMATS,
    MemoryFile,
    Place,
    holds_memory,
    is_instruction_file,
    is_markdown,
    is_text,
    locate,
)

__all__ = [
    "MEMORY_FORMATS",
    "MemoryFile",
    "Place",
    "holds_memory",
    "is_instruction_file",
    "is_markdown",
    "is_text",
    "locate",
]
