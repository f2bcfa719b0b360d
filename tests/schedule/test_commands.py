import json
import plistlib
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from dreamlab.cli import cli
from dreamlab.errors import InputError
from dreamlab.schedule import install

HOME = Path('/labs/it\'s "my" {lab} $HOME 100% `x`; <&>')
TICK = [sys.executable, "-P", "-m", "dreamlab", "--home", str(HOME), "schedule", "tick"]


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


def test_the_cron_line_ticks_in_a_folder_with_a_file_named_like_a_module(lab, tmp_path):
    (tmp_path / "random.py").write_text("raise SystemExit('The wrong module')")
    command = install.cron(lab.home)[0].removeprefix("*/5 * * * * ")
    subprocess.run(command, shell=True, cwd=tmp_path, check=True)
    assert (lab.home / "runs/index.html").exists()


def test_systemd_is_told_to_linger_and_launchd_keeps_errors():
    assert "loginctl enable-linger" in install.systemd(HOME)[0]
    agent, advice = install.launchd(HOME)
    log = plistlib.loads(agent.encode())["StandardErrorPath"]
    assert Path(log).is_absolute() and log in advice


def test_a_windows_task_starts_on_battery_and_keeps_a_long_path_as_text():
    deep = "x" * 300
    line, _ = install.windows(Path(f"Ann\u2019s 'lab' $HOME {deep}"))
    quoted = f"\"Ann\u2019\u2019s ''lab'' $HOME {deep}\""
    assert f"-Argument '-P -m dreamlab --home {quoted} schedule tick')" in line
    assert "-AllowStartIfOnBatteries -DontStopIfGoingOnBatteries" in line
