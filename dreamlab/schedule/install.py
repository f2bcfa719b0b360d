"""What to give cron, systemd, launchd or Windows, so that it ticks every five minutes."""

import plistlib
import shlex
import subprocess
import sys
from pathlib import Path

from dreamlab.errors import InputError

_SYSTEMD = """\
# ~/.config/systemd/user/dreamlab.service
[Service]
Type=oneshot
ExecStart={command}
# Keys, as lines of NAME=value
EnvironmentFile=-%h/.config/dreamlab.env

# ~/.config/systemd/user/dreamlab.timer
[Timer]
OnCalendar=*:0/5
Persistent=true
[Install]
WantedBy=timers.target

# Then: systemctl --user enable --now dreamlab.timer"""


def cron(home: Path) -> tuple[str, str]:
    command = shlex.join(_command(home))
    if "\n" in command or "\\" in command:
        raise InputError(
            "A crontab cannot hold a path with a line break or a backslash. "
            "Rename the folder, or use `dreamlab schedule install systemd`."
        )
    line = "*/5 * * * * " + command.replace("%", r"\%")
    return line, "Add it with `crontab -e`. Set any API key on a line above it: NAME=value."


def systemd(home: Path) -> tuple[str, str]:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$", "\n": "\\n"})
    command = " ".join(f'"{word.translate(escapes)}"' for word in _command(home))
    return _SYSTEMD.format(command=command), "Save the two files as their comments say."


def launchd(home: Path) -> tuple[str, str]:
    agent = {"Label": "dreamlab", "ProgramArguments": _command(home), "StartInterval": 300}
    return plistlib.dumps(agent | {"EnvironmentVariables": {}}).decode().strip(), (
        "Save it as ~/Library/LaunchAgents/dreamlab.plist, put any API key under "
        "EnvironmentVariables, and `launchctl load` it."
    )


def windows(home: Path) -> tuple[str, str]:
    task = ["/tn", "dreamlab", "/sc", "minute", "/mo", "5"]
    line = ["schtasks", "/create", *task, "/tr", subprocess.list2cmdline(_command(home))]
    return subprocess.list2cmdline(line), "Run it in a command prompt. Set any API key with setx."


# Each gives the text to install, and what to do with it.
SYSTEMS = {"cron": cron, "systemd": systemd, "launchd": launchd, "windows": windows}
USUAL = {"darwin": "launchd", "win32": "windows"}.get(sys.platform, "cron")


def _command(home: Path) -> list[str]:
    if not str(home).replace("\n", "").isprintable():
        raise InputError(f"{str(home)!r} holds a character that cannot be printed. Rename it.")
    return [sys.executable, "-m", "dreamlab", "--home", str(home), "schedule", "tick"]
