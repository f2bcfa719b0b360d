"""A scorer: run.score(probes, scorers=[entry_length]) adds a column to the leaderboard."""


def entry_length(task, model):
    lengths = [len(entry.text) for entry in task.memory]
    return sum(lengths) / max(1, len(lengths))
