"""Log files in, conversations out.

A format is one module or package that fits `Format`, listed in `components.py`, or a
function that `readers.py` makes a table of. Whatever the format:

- `user` and `assistant` messages are speech, and never blank. Reasoning is dropped.
- What an agent's automation injects, and the replies to it, have the role `system`.
- A message has the same key at every import, and a time with a zone.
- No string holds a lone surrogate.
- A bad file or line never raises. It is reported as a `Skip`, and the rest is read.
"""

from dreamlab.formats.io.discovery import log_files
from dreamlab.formats.io.frames import FRAME
from dreamlab.formats.io.source import Skip
from dreamlab.formats.reading import FORMATS, Reading, read_frame

__all__ = ["FORMATS", "FRAME", "Reading", "Skip", "log_files", "read_frame"]
