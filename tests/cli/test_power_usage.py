"""What `power-test` and `crash --power-loss` refuse before any guest runs."""

import json

import pytest

COMMANDS = ["--workload", "true", "--check", "true"]


@pytest.mark.parametrize(
    "words, code, fragment",
    [
        ([], "usage", "needs --workload and --check"),
        (["--workload", "true"], "usage", "needs --workload and --check"),
        (["--check", "true"], "usage", "needs --workload and --check"),
        (["--workload", "true", "--check", " \t"], "usage", "--check is empty"),
        ([*COMMANDS, "--cut", "3"], "usage", "--cut needs --replay"),
        (["--atomic", "f"], "usage", "needs --workload"),
        ([*COMMANDS, "--atomic", "/etc/passwd"], "bad-value", "is not in /data"),
        ([*COMMANDS, "--atomic", "../database"], "bad-value", "is not in /data"),
        ([*COMMANDS, "--atomic", ""], "bad-value", "needs a path"),
        ([*COMMANDS, "--writeback", "some"], "bad-value", "natural"),
        (["--replay", ".", "--atomic", "f"], "usage", "--atomic"),
        ([*COMMANDS, "--no-agent"], "usage", "--no-agent"),
        ([*COMMANDS, "--record-writes"], "usage", "--record-writes"),
        ([*COMMANDS, "--fs", "zfs"], "bad-value", "btrfs"),
        ([*COMMANDS, "--sector-size", "1024"], "bad-value", "512"),
        ([*COMMANDS, "--size", "4M"], "bad-value", "at least 8M"),
        ([*COMMANDS, "--size", "10000K"], "bad-value", "whole number of MiB"),
        ([*COMMANDS, "--states", "0"], "bad-value", "--states"),
        ([*COMMANDS, "--jobs", "0"], "bad-value", "--jobs"),
        ([*COMMANDS, "--seed", "4294967296"], "bad-value", "--seed"),
        ([*COMMANDS, "--check-timeout", "soon"], "bad-value", "--check-timeout"),
        (["--replay", ".", "--workload", "true"], "usage", "--workload"),
        ([*COMMANDS, "--fault", "read-error"], "bad-value", "flush-error"),
        ([*COMMANDS, "--recover", ""], "usage", "--recover is empty"),
        ([*COMMANDS, "--disks", "2"], "usage", "--disks needs --mkfs"),
        ([*COMMANDS, "--mkfs", "true", "--disks", "9"], "bad-value", "--disks"),
        ([*COMMANDS, "--mount", "true", "--mount-options", "sync"], "usage", "--mount-options"),
        ([*COMMANDS, "--root", "--fs", "xfs"], "usage", "--root, which adds no disk"),
        ([*COMMANDS, "--root", "--atomic", "f"], "bad-value", "must be absolute"),
        (["--root"], "usage", "needs --workload"),
        (["--replay", ".", "--fault", "full"], "usage", "--fault"),
        (["--replay", ".", "--root"], "usage", "--root"),
        (["--replay", ".", "--seed", "2"], "usage", "--seed"),
    ],
)
def test_misuse(vmq, words, code, fragment):
    assert fragment in vmq.fails(code, 2, "power-test", "tiny", *words).stderr
    assert not (vmq.home / "images").exists()


@pytest.mark.parametrize("spelling", ["found", "./found/", "link"])
def test_a_replay_does_not_replace_what_it_reads(vmq, spelling):
    vmq.write("found/report.json", json.dumps({"test": "power-test", "artifacts": "found"}))
    log = vmq.write("found/replay/writes.log", "")
    (vmq.cwd / "link").symlink_to("found")
    vmq.fails("usage", 2, "power-test", "--replay", "found", "--artifacts", spelling)
    assert log.exists()


def test_a_replay_needs_artifacts(vmq):
    report = vmq.json("power-test", "--replay", ".", status=2)
    assert "artifacts folder of a power test" in report["error"]["hint"]


def test_power_loss_needs_a_recording(vmq, fake):
    fake.up("box")
    assert "--record-writes" in vmq.fails("writes-not-recorded", 1, "crash", "box", "--power-loss").stderr
    assert "--power-loss" in vmq.fails("usage", 2, "crash", "box", "--seed", "1").stderr
    assert vmq.machine("box")["state"] == "running"


def test_nvme_disks_are_not_recorded(vmq, fake):
    """Their log would let a power cut lose a file system's commit records."""
    profile = vmq.write("nvme.conf", "[hardware]\ndisk-bus = nvme\n")
    options = ["--profile", profile, "--no-agent", "--disk", "8M", "--record-writes"]
    assert "FUA" in vmq.fails("writes-not-recorded", 1, "up", "box", *options).stderr
    assert vmq.json("status")["machines"] == []
