"""An example job: keep the bot's idea of this machine's Python up to date.

dreamlab schedule job python-version --bot NAME --file jobs/python_version.py --cron "0 2 * * *"

A job may read anything, but in it `add`, `replace`, `remove` and `note` only make proposals.
"""

import platform

import dreamlab

SUBJECT = "This machine runs Python"
fact = f"{SUBJECT} {platform.python_version()}"

# In a job, these are the job's own workspace and bot.
bot = dreamlab.Lab().bot()
known = next((entry.text for entry in bot.memory if entry.text.startswith(SUBJECT)), None)

if fact == known or any(proposal.text == fact for proposal in bot.proposals()):
    print("Nothing new to propose.")
elif known:
    print(bot.memory.replace(known, fact))
else:
    print(bot.memory.add(fact))
