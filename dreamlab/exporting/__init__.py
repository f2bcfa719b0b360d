"""A memory and the files in which a person or another agent keeps it."""
