"""What to give cron, systemd, launchd or Windows, so that it ticks every five minutes."""

import plistlib
import re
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

# Then: systemctl --user enable --now dreamlab.timer
# So that it also runs while you are logged out: loginctl enable-linger"""

# Unlike schtasks, this takes a long command, and can allow a start on battery.
_WINDOWS = (
    "Register-ScheduledTask -TaskName dreamlab "
    "-Action (New-ScheduledTaskAction -Execute {program} -Argument {arguments}) "
    "-Trigger (New-ScheduledTaskTrigger -Once -At (Get-Date) "
    "-RepetitionInterval (New-TimeSpan -Minutes 5)) "
    "-Settings (New-ScheduledTaskSettingsSet -AllowStartIfOnBatteries "
    "-DontStopIfGoingOnBatteries -StartWhenAvailable)"
)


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
    log = Path.home() / "Library" / "Logs" / "dreamlab.log"
    agent = {
        "Label": "dreamlab",
        "ProgramArguments": _command(home),
        "StartInterval": 300,
        "StandardErrorPath": str(log),
        "EnvironmentVariables": {},
    }
    return plistlib.dumps(agent).decode().strip(), (
        "Save it as ~/Library/LaunchAgents/dreamlab.plist, put any API key under "
        f"EnvironmentVariables, and `launchctl load` it. Errors go to {log}."
    )


def windows(home: Path) -> tuple[str, str]:
    program, *arguments = _command(home)
    line = _WINDOWS.format(
        program=_for_powershell(program),
        arguments=_for_powershell(subprocess.list2cmdline(arguments)),
    )
    return line, "Run it in PowerShell. Set any API key with setx."


def _for_powershell(text: str) -> str:
    """PowerShell also takes the curly quotes for a single quote."""
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", text) + "'"


# Each gives the text to install, and what to do with it.
SYSTEMS = {"cron": cron, "systemd": systemd, "launchd": launchd, "windows": windows}
USUAL = {"darwin": "launchd", "win32": "windows"}.get(sys.platform, "cron")


def _command(home: Path) -> list[str]:
    if not str(home).replace("\n", "").isprintable():
        raise InputError(f"{str(home)!r} holds a character that cannot be printed. Rename it.")
    # Without -P, a file such as random.py in the working folder would hide Python's own module.
    return [sys.executable, "-P", "-m", "dreamlab", "--home", str(home), "schedule", "tick"]
