import json
import plistlib
import re
import shlex
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from dreamlab.cli import cli
from dreamlab.errors import InputError
from dreamlab.schedule import install

HOME = Path('/labs/it\'s "my" {lab} $HOME 100% `x`; <&>')
TICK = [sys.executable, "-m", "dreamlab", "--home", str(HOME), "schedule", "tick"]


def schedule(lab, *arguments, code=0):
    result = CliRunner().invoke(cli, ["--home", str(lab.home), "schedule", *arguments])
    assert result.exit_code == code, result.output
    return result.stdout


def test_times_and_jobs_are_set_and_listed(lab):
    bot = lab.add_bot("ada")
    schedule(lab, "dream", "30 4 * * *")
    schedule(lab, "job", "py", "--cron", "0 2 * * *", code=2)
    schedule(lab, "job", "py", "--cron", "0 2 * * *", "--file", "jobs/python_version.py")
    schedule(lab, "job", "py", "--mode", "manual", "--off")
    listed = json.loads(schedule(lab, "list", "--json"))
    assert [(each["job"], each["cron"], each["enabled"]) for each in listed] == [
        (None, "30 4 * * *", True),
        ("py", "0 2 * * *", False),
    ]
    assert bot.scheduled_jobs()[0].mode == "manual" and "30 4 * * *" in schedule(lab, "list")
    schedule(lab, "job", "py", "--remove")
    schedule(lab, "dream", "")
    assert (bot.scheduled_jobs(), bot.schedule) == ([], None)


def test_install_prints_only_the_lines_for_this_workspace(lab):
    assert shlex.split(schedule(lab, "install", "cron"))[-3:] == [str(lab.home), "schedule", "tick"]


def test_a_crontab_line_keeps_the_path_as_text():
    line, _ = install.cron(HOME)
    assert not re.search(r"(?<!\\)%", line)
    assert shlex.split(line.replace(r"\%", "%")) == ["*/5", "*", "*", "*", "*", *TICK]


def test_a_line_break_stays_in_its_word_or_is_refused():
    home = HOME / "two\nlines"
    (start,) = re.findall("^ExecStart=(.*)$", install.systemd(home)[0], re.MULTILINE)
    assert r'''"/labs/it's \"my\" {lab} $$HOME 100%% `x`; <&>/two\nlines" "schedule"''' in start
    assert str(home) in plistlib.loads(install.launchd(home)[0].encode())["ProgramArguments"]
    with pytest.raises(InputError, match="line break"):
        install.cron(home)


@pytest.mark.parametrize("system", install.SYSTEMS.values())
def test_a_control_character_is_refused(system):
    with pytest.raises(InputError, match="cannot be printed"):
        system(HOME / "\x1b[2J")


def test_a_windows_task_quotes_a_path_with_spaces():
    assert r'--home \"my lab\" schedule tick"' in install.windows(Path("my lab"))[0]
