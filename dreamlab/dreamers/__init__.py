"""From a digest and a memory to edits. A dreamer is a function of a task and a model."""
