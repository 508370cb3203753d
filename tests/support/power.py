"""Runs the programs of docs/examples/power under `vmq power-test`."""

import shutil
import subprocess

from support import TOP


def examples(vmq):
    """Builds them in the working folder, once, and returns the options that put them in /work/power."""
    folder = vmq.cwd / "power"
    if not folder.exists():
        shutil.copytree(TOP / "docs/examples/power", folder)
        subprocess.run(["make", "--quiet", "--always-make", "CFLAGS=-O0"], cwd=folder, check=True)
    return ["--put", "power"]


def journal(vmq, mode=""):
    commands = ["--workload", f"/work/power/journal {mode}", "--check", "/work/power/journal-check.sh"]
    return [*examples(vmq), "--setup", "touch journal", *commands]


def replace(vmq, mode=""):
    commands = ["--workload", f"/work/power/replace {mode}", "--check", "/work/power/replace-check.sh"]
    return [*examples(vmq), "--setup", "echo 0 >version", *commands]


def sqlite(vmq, journal_mode, synchronous):
    return [
        *examples(vmq),
        *("--setup", f"/work/power/sqlite-create.sh {journal_mode}"),
        *("--workload", f"/work/power/sqlite-insert.sh {synchronous}"),
        *("--check", "/work/power/sqlite-verify.sh"),
    ]


def passes(vmq, *words, states):
    report = vmq.json("power-test", *words, "--states", states)
    assert report["result"] == "pass"
    assert (report["states"]["covered"], report["states"]["failed"]) == (report["states"]["chosen"], 0)
    assert 0 < report["states"]["checked"] <= report["states"]["covered"]
    assert report["states"]["covered"] == min(states, report["states"]["possible"] or states)
    return report


def fails(vmq, *words, reason="check-failed"):
    report = vmq.json("power-test", *words, status=1)
    assert (report["result"], report["reason"], report["failure"]["reason"]) == ("fail", reason, reason)
    return report


def stacks_image(vmq):
    packages = ["cryptsetup-bin", "mdadm", "lvm2", "f2fs-tools", "exfatprogs", "btrfs-progs", "sqlite3", "fdisk"]
    return vmq.image("stacks", "--from", "debian", *(word for name in packages for word in ("--package", name)))
