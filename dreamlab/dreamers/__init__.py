"""From a digest and a memory to edits: one dreamer a file."""
