"""`sleep-test` on guests whose sleep is broken, and on others that need a machine of their own."""

import lzma
import shlex
from pathlib import Path

import pytest

SUSPEND = "echo mem >/sys/power/state"
HIBERNATE = "echo disk >/sys/power/state"
# The quotes keep the text out of the line that is typed.
SAY_WOKE = "echo wo''ke"


def failure(vmq, *options):
    report = vmq.json("sleep-test", *options, status=1)
    assert report["result"] == "fail"
    return report


@pytest.mark.full
def test_s2idle_is_no_sleep(vmq, tiny):
    report = failure(vmq, tiny, "--before", "echo s2idle >/sys/power/mem_sleep")
    assert report["reason"] == "never-slept" and "uses s2idle" in report["message"]


@pytest.fixture
def elf_kernel(vmq, tiny):
    """tiny's kernel, uncompressed. QEMU starts it by another path, on which a wake becomes a reboot."""
    argv = shlex.split(vmq.ok("sleep-test", tiny, "--dry-run").stdout)
    with open(argv[argv.index("-kernel") + 1], "rb") as file:
        packed = file.read()
    return vmq.write("vmlinux", lzma.LZMADecompressor().decompress(packed[packed.index(b"\xfd7zXZ\0") :]))


def test_a_wake_that_reboots(vmq, tiny, elf_kernel):
    assert failure(vmq, tiny, "--kernel", elf_kernel, "--after", "true")["reason"] == "rebooted"


@pytest.mark.full
def test_a_second_suspend_that_only_the_guest_believes_in(vmq, tiny):
    profile = vmq.write("q35.conf", "[hardware]\nboard = q35\n")
    report = failure(vmq, tiny, "--profile", profile, "--cycles", "2")
    assert (report["reason"], report["cycles"]) == ("never-slept", 1)
    assert "QEMU never saw" in report["message"]


@pytest.mark.full
def test_the_rerun_line_keeps_the_machine(vmq, tiny):
    text = vmq("sleep-test", tiny, "--no-agent", "--expect-serial", "it's", "--timeout", "5s").exits(1).stdout
    assert "FAIL (never-slept)" in text
    (folder,) = (vmq.cwd / "vmq-artifacts").iterdir()
    assert f"artifacts: {folder}" in text
    assert not vmq.processes()

    _, *rerun = shlex.split(text.partition("rerun: ")[2])
    report = vmq.json(*rerun, status=1)
    assert vmq.machine(vmq.adopt(report["machine"]))["state"] == "running"
    assert report["kept"] and "rerun" not in report


def test_a_hang_after_the_wake_and_a_panic(vmq, tiny):
    box = vmq.up(tiny)
    hang = "kill -STOP $(pidof vmq-agent); " + SUSPEND
    report = failure(vmq, "--on", box, "--sleep-command", hang, "--timeout", "8s")
    assert (report["reason"], report["steps"][-1]["step"]) == ("no-answer", "wake")

    vmq.ok("send", box, "kill -CONT $(pidof vmq-agent)")
    report = failure(vmq, "--on", box, "--after", "echo c >/proc/sysrq-trigger", "--collect", "/etc/passwd")
    assert report["reason"] == "panicked"
    assert b"Kernel panic" in Path(report["artifacts"], "serial.log").read_bytes()
    assert "nothing could be collected" in report["notes"][0]


@pytest.mark.full
def test_serial_only(vmq, tiny):
    box = vmq.up(tiny, "--no-agent")
    on_box = ("--on", box, "--expect-serial", "woke", "--sleep-command")
    assert vmq.json("sleep-test", "--cycles", "2", *on_box, f"{SUSPEND}; {SAY_WOKE}")["cycles"] == 2

    report = vmq.json("sleep-test", "--state", "s4", *on_box, f"{HIBERNATE}; {SAY_WOKE}")
    assert "a new boot" in report["notes"][0]

    # Neither the echo of the line nor text from before the sleep shows a wake.
    early = f"echo woke; sleep 1; {SUSPEND}"
    assert failure(vmq, "--timeout", "8s", *on_box, early)["reason"] == "expectation-failed"
    assert failure(vmq, "--timeout", "3s", *on_box, SAY_WOKE)["reason"] == "never-slept"

    vmq.ok("send", box, f"sleep 3; for i in 1 2; do {SUSPEND}; {SAY_WOKE}; sleep 1; done")
    assert vmq.json("sleep-test", "--on", box, "--expect-serial", "woke", "--cycles", "2")["cycles"] == 2


def test_a_power_off_is_no_hibernation(vmq, tiny):
    assert failure(vmq, tiny, "--state", "s4", "--sleep-command", "poweroff -f")["reason"] == "powered-off"


def test_the_prompt_of_a_new_boot_shows_no_wake(vmq, tiny, elf_kernel):
    options = ("--no-agent", "--sleep-command", SUSPEND, "--expect-serial", "#")
    assert failure(vmq, tiny, "--kernel", elf_kernel, *options)["reason"] == "rebooted"


@pytest.mark.full
def test_a_hibernation_that_does_not_resume(vmq, tiny):
    # The image goes to a disk on which the initramfs does not look for one.
    elsewhere = "swapoff /dev/vdb && mkswap /dev/vdc && swapon /dev/vdc && cat /sys/block/vdc/dev >/sys/power/resume"
    report = failure(vmq, tiny, "--state", "s4", "--disk", "512M", "--before", elsewhere)
    assert report["reason"] == "rebooted"
