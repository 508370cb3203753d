"""Types the manual's examples as their pages print them."""

import re
import shutil

import pytest

from support import TOP
from support.pages import example
from support.reader import steady


def test_the_readmes_pass(reader, tiny):
    reader.compare("README.md", "$ vmq sleep-test tiny\n", 0)


def test_the_readmes_nine_hours(reader, tiny):
    reader.compare("README.md", "--skip 9h", 1)


@pytest.mark.full
def test_the_readmes_secret_in_ram(vmq, reader, debian):
    for name in "Makefile", "keyholder.c":
        shutil.copy(TOP / "docs/examples/keyholder" / name, vmq.cwd)
    reader.type("make")
    reader.compare("README.md", "--only-free", 1)


def test_the_readmes_power_cut(reader, tiny):
    reader.compare("README.md", "mv t f' --atomic f", 1)


@pytest.mark.full
def test_the_readmes_failed_fsync(reader, tiny):
    reader.compare("README.md", "--fault write-error", 1)


@pytest.mark.full
def test_the_readmes_steps(vmq, reader, debian):
    assert "running\n" in reader.follow("README.md", "vmq up box")
    assert not vmq.processes()


def test_a_scenario(vmq, reader, tiny):
    vmq.write("tests/vm/note.vmq", example("docs/scenarios.md", "-- save.sh --"))
    reader.follow("docs/scenarios.md", "vmq test")
    assert "note" in (vmq.cwd / "results.xml").read_text()


def test_the_console_and_snapshots(vmq, reader, tiny):
    vmq.up(tiny)
    reader.follow("docs/machines.md", "vmq expect")
    reader.follow("docs/machines.md", "vmq snapshot")
    assert vmq.machine(vmq.name())["started_from"] == "snapshot"


def test_a_transfer_iso(vmq, reader, tiny):
    vmq.write("build/app", "#!/bin/sh\necho the app ran\n", 0o755)
    vmq.write("docs/guide.txt", "")
    assert reader.follow("docs/images.md", "vmq iso -o").endswith("the app ran\nguide.txt\n")


@pytest.mark.full
def test_a_lan(reader, tiny):
    assert "1 packets received" in reader.follow("docs/networking.md", "ping")


@pytest.mark.full
def test_the_forms_of_a_sleep_test(vmq, reader, tiny, debian):
    page = "docs/sleep-testing.md"
    vmq.write("nap", example(page, "#!/bin/sh"), 0o755)
    vmq.write("app/unlock", "#!/bin/sh\ncat /sys/power/suspend_stats/success >unlocked-at\n", 0o755)
    status = "#!/bin/sh\ncmp -s /sys/power/suspend_stats/success unlocked-at && echo unlocked || echo locked\n"
    vmq.write("app/status", status, 0o755)
    for fragment in "--cycles 3", "-- ./nap", "--no-agent":
        assert "PASS: " in reader.follow(page, fragment)
    vmq.write("app/status", "#!/bin/sh\necho unlocked\n", 0o755)
    assert "FAIL (command-failed)" in reader.type(example(page, "--cycles 3"), 1)


@pytest.mark.full
def test_a_power_test_with_and_without_its_sync(reader, tiny):
    line = example("docs/power-cuts.md", "sync f")
    assert "PASS" in reader.type(line)
    assert "FAIL (check-failed)" in reader.type(line.replace("sync f .;", ""), 1)


@pytest.mark.full
def test_commands_in_a_guest(vmq, reader, debian):
    vmq.write("src/main.c", "text")
    vmq.up(debian)
    printed = reader.follow("docs/machines.md", "uname -a")
    assert "Linux" in printed and "user@1000.service" in printed


def tutorial_steps():
    """Each block of the tutorial, as it is printed, with the name to save it as if it is a file."""
    text = (TOP / "docs/tutorial.md").read_text()
    for match in re.finditer(r"(?:this\sas\s`(\S+)`:)?\n\n( {4}.*\n(?:\n* {4}.*\n)*)", text):
        yield match[1], re.sub(r"(?m)^ {4}", "", match[2])


def commands_and_output(block):
    """A block with no prompt is all commands, and shows no output."""
    if not block.startswith("$ "):
        return [(line, "") for line in block.splitlines()]
    return re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block, re.M)


def has_shown_output(printed, shown):
    """Which crash states there are depends on the recording, and so does whether a failure can be minimised."""
    printed, shown = (steady(re.sub(r"\bcut \d+s?|\d+ crash states|\d+ distinct", "~", text)) for text in (printed, shown))
    lines = (r"(.*\n)+" if line == "..." else re.escape(line) + "\n" for line in shown.splitlines())
    return re.fullmatch("".join(lines), printed) is not None


@pytest.mark.full
def test_the_tutorial(vmq, reader, tiny, debian):
    (_, installation), *steps = tutorial_steps()
    # test_other_hosts.py types the README's installation on a fresh host.
    assert all(line in example("README.md", "data/quickstart") for line in installation.splitlines())

    results = []
    for name, block in steps:
        if name:
            (vmq.cwd / name).write_text(block)
            continue
        for command, shown in commands_and_output(block):
            failed_status = 2 if command.startswith("make") else 1
            printed = reader.type(command, failed_status if "FAIL" in shown else 0)
            assert not shown or has_shown_output(printed, shown), f"{command}\n{printed}"
            results += re.findall(r"^(?:PASS|FAIL \(.*?\))", printed, re.M)

    sleep, power = ["FAIL (command-failed)", "PASS"], ["FAIL (check-failed)", "PASS"]
    assert results == [*sleep, *power, "PASS", "PASS", "FAIL (check-failed)"]
    assert not vmq.processes()
