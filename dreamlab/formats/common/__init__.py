"""Records to messages, as several formats need it: content, branches, keys and speech."""
