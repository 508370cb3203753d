"""SIGKILL for vmq, a supervisor or a QEMU, at a seeded moment of each command that changes something."""

import collections
import contextlib
import hashlib
import itertools
import json
import os
import shutil
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import faults, processes
from support.vmq import SharedVmq, Vmq, chosen_qemu

VICTIMS = "vmq", "supervisor", "qemu"
POWER_TEST = "power-test", "tiny", "--workload", "echo a >a; sync", "--check", "true", "--states", 3
SAVE = "--workload", "echo a >t && sync t && mv t a", "--atomic", "a"
FAULT_TEST = "power-test", "tiny", *SAVE, "--fault", "write-error", "--fault", "full", "--states", 4
RECOVER_TEST = "power-test", "tiny", *SAVE, "--recover", "echo b >b", "--states", 4, "--writeback", "natural"
DISKS_TEST = "power-test", "tiny", *SAVE, "--disks", 2, "--mkfs", "mkfs.ext4 -q ${VMQ_DISKS%% *}", "--states", 3
ROOT_TEST = "power-test", "tiny", "--root", "--workload", "echo a >/a; sync", "--states", 1, "--writeback", "natural"


@dataclass
class Plan:
    words: tuple
    box: str  # what the machine `box` is beforehand: absent, running, saved (with a snapshot too) or stopped
    kills: tuple  # in the quick form and the long one
    victims: tuple = VICTIMS
    troubles: tuple = (1,)  # the exit statuses that may report the loss of a machine
    keeps_box: bool = True


PLANS = {
    "up": Plan(("up", "box", "--image", "tiny"), "absent", (3, 42)),
    "first-up": Plan(("up", "box", "--image", "tiny", "--memory", "200M"), "absent", (0, 6)),
    "up-again": Plan(("up", "box"), "stopped", (0, 12)),
    "down": Plan(("down", "box"), "running", (1, 21), keeps_box=False),
    "down-keep": Plan(("down", "box", "--keep"), "running", (2, 27)),
    "put": Plan(("put", "box", "tree", "."), "running", (2, 33), troubles=(1, 125)),
    "snapshot": Plan(("snapshot", "box", "one"), "saved", (3, 39)),
    "restore": Plan(("restore", "box", "one"), "saved", (1, 21)),
    "set-disk": Plan(("set", "box", "disk=full"), "running", (0, 12)),
    "build": Plan(("image", "build", "made", "--from", "tiny", "--run", "echo a >a"), "absent", (0, 9)),
    "seal": Plan(("image", "seal", "box", "made"), "stopped", (0, 9)),
    "seal-as-is": Plan(("image", "seal", "box", "made", "--no-agent"), "stopped", (2, 12), victims=("vmq",)),
    "run": Plan(("run", "tiny", "--", "sh", "-c", "sleep 0.1; echo done"), "absent", (1, 18), troubles=(125,)),
    "sleep-test": Plan(("sleep-test", "tiny", "--cycles", 2), "absent", (3, 27), troubles=(2,)),
    "power-test": Plan(POWER_TEST, "absent", (0, 12), troubles=(2,)),
    "power-faults": Plan(FAULT_TEST, "absent", (0, 12), troubles=(2,)),
    "power-recover": Plan(RECOVER_TEST, "absent", (0, 9), troubles=(2,)),
    "power-disks": Plan(DISKS_TEST, "absent", (0, 6), troubles=(2,)),
    "power-root": Plan(ROOT_TEST, "absent", (0, 9), troubles=(2,)),
    "test": Plan(("test", "nap.vmq"), "absent", (1, 12), troubles=(2,)),
}


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


class Lab:
    """A home of its own, in which the only machine that may outlast a command is `box`."""

    def __init__(self, vmq, shared):
        self.vmq = vmq
        self.token = None
        self.verified = {}
        self.box = vmq.home / "machines/box"
        self.digest = json.loads((shared.home / "images/names/tiny").read_text())["digest"]
        for folder in "images/names", f"images/store/{self.digest}":
            (vmq.home / folder).mkdir(parents=True)
        for file in shared.home / "images/names/tiny", *(shared.home / "images/store" / self.digest).iterdir():
            shutil.copy(file, vmq.home / file.relative_to(shared.home))
        for number in range(40):
            vmq.write(f"tree/{number}", os.urandom(32768))
        vmq.write("nap.vmq", "up one --image tiny\nsuspend one\nwake one\nexec one -- true\n")
        vmq.env["TMPDIR"] = vmq.cwd
        vmq.ok("run", "tiny", "--", "true")

    def prepare(self, plan):
        vmq = self.vmq
        if "--memory" in plan.words:
            for ram in (vmq.home / "cache/warm").glob("*/ram"):
                if ram.stat().st_size == 200 << 20:
                    shutil.rmtree(ram.parent)
        if (vmq.home / "images/names/made").exists():
            vmq.ok("image", "rm", "made")
        if self.box.exists():
            machine = vmq.machine("box")
            fits = machine["clean"] if plan.box == "stopped" else machine["ready"] and plan.box != "absent"
            if fits and self.token:
                if plan.words[0] == "set":
                    self.free_disk()
                return
            vmq.ok("down", "box", "--force")
        self.token = None
        if plan.box == "absent":
            return
        self.token = os.urandom(16).hex()
        vmq.ok("up", "box", "--image", "tiny")
        vmq.ok("exec", "box", "--stdin", "--", "sh", "-c", "cat >token; sync", input=self.token)
        if plan.box == "saved":
            vmq.ok("snapshot", "box", "one")
        if plan.box == "stopped":
            vmq.ok("down", "box", "--keep")

    def free_disk(self):
        """`status` calls only a full disk full, and `disk=ok` undoes however much of the filling was done."""
        probe = "exec", "box", "--", "sh", "-c", "head -c 4096 /dev/urandom | dd of=probe && rm probe && ls -A /"
        if self.vmq.machine("box")["disk"] == "full":
            assert "No space left" in self.vmq(*probe).exits(1).stderr
        assert self.vmq.json("set", "box", "disk=ok")["filled"] == []
        assert ".vmq-full" not in self.vmq.ok(*probe).stdout

    def strike(self, plan, victim, delay, dice):
        """Returns the command's result, and the pid that was killed before it ended, if any."""
        known = faults.pids(self.vmq, victim) if plan.words[0] != "restore" else []
        job = self.vmq.start(*plan.words)
        with contextlib.suppress(subprocess.TimeoutExpired):
            job.process.wait(delay)
        while job.process.poll() is None:
            found = [job.pid] if victim == "vmq" else known or faults.pids(self.vmq, victim)
            if found and job.process.poll() is None:
                pid = found[int(dice.random() * len(found))]
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
                    return job.wait(), pid
                known = []
            time.sleep(0.005)
        return job.wait(), None

    def untruth(self):
        """What is wrong with `status`, or with the processes that are left."""
        machines = self.vmq.json("status")["machines"]
        alive = self.vmq.processes()
        claimed = [machine["pid"] for machine in machines if machine["state"] == "running"]
        roles = sorted(map(faults.role, alive.values()))
        settled = all(machine["name"] == "box" and machine["state"] in ("running", "stopped") for machine in machines)
        if settled and roles == ["qemu", "supervisor"] * len(claimed) and alive.keys() >= set(claimed):
            return None
        return f"status has {machines}, and the processes are {alive}"

    def check_status(self, killed):
        machines = self.vmq.json("status", "--timeout", "60s")["machines"]
        assert killed not in [machine["pid"] for machine in machines], machines
        with contextlib.suppress(AssertionError):
            return processes.wait_until(lambda: not self.untruth(), 60)
        raise AssertionError(self.untruth())

    def check_images(self):
        """Every image in the store is whole, and each is read again whenever a file's inode has changed."""
        store = self.vmq.home / "images/store"
        assert (store / self.digest).exists()
        for folder in store.iterdir():
            stamps = {file.name: file.stat().st_ctime_ns for file in folder.iterdir()}
            if self.verified.get(folder.name) != stamps:
                assert sha256(folder / "manifest.json") == folder.name
                for name, entry in json.loads((folder / "manifest.json").read_text())["files"].items():
                    assert sha256(folder / name) == entry["sha256"], folder / name
                self.verified[folder.name] = stamps
        listed = {image["name"]: image["digest"] for image in self.vmq.json("image", "list")["images"]}
        assert sorted(listed) == sorted(os.listdir(self.vmq.home / "images/names"))
        assert listed["tiny"] == self.digest

    def check_box(self, plan, boots):
        """Booting is slow under emulation, so a stopped disk is otherwise checked from outside."""
        vmq = self.vmq
        if not self.box.exists():
            assert not (self.token and plan.keeps_box), "the machine has gone"
            return
        machine = vmq.machine("box")
        if self.token:
            assert self.token.encode() in (self.box / "root.qcow2").read_bytes(), "the disk has lost its file"
        if machine["state"] == "stopped" and self.token:
            check = subprocess.run(["qemu-img", "check", self.box / "root.qcow2"], capture_output=True, text=True)
            assert check.returncode in (0, 3), check  # 3 is for clusters that are merely leaked
        if plan.words[0] == "down" and machine["state"] == "running":
            vmq.ok("down", "box", "--keep")
            return self.check_box(plan, boots)
        if boots:
            vmq.ok("up", "box")
        elif plan.box == "saved" and machine["state"] == "stopped":
            vmq.ok("restore", "box", "one")
        elif machine["state"] == "stopped" or machine["started_from"] == "boot":
            return
        assert vmq.ok("exec", "box", "--", "sh", "-c", "cat token || :").stdout == (self.token or "")
        if plan.box == "saved":
            vmq.ok("restore", "box", "one")

    def check_no_debris(self):
        home = self.vmq.home
        self.vmq.ok("down", "--all", "--force")
        self.vmq.ok("gc")
        for folder in "machines", "locks", "images/drafts", "cache/power", "cache/scenarios":
            assert list((home / folder).glob("*")) == []


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    run_folder = Path(os.environ["VMQ_TEST_RUN"])
    home = Path(os.environ.get("VMQ_TEST_HOME") or run_folder / "home").absolute()
    shared = SharedVmq(tmp_path_factory.mktemp("vmq"), home, run_folder)
    vmq = Vmq(tmp_path_factory.mktemp("vmq"))
    vmq.timeout = shared.timeout
    vmq.env.update(chosen_qemu())
    try:
        shared.image("tiny")
        yield Lab(vmq, shared)
    finally:
        vmq.close()
        shared.close()
        shutil.rmtree(vmq.home, ignore_errors=True)


def pytest_generate_tests(metafunc):
    long = metafunc.config.getoption("long")
    metafunc.parametrize("name", [name for name, plan in PLANS.items() if plan.kills[long]])


def check_result(plan, victim, result):
    if victim == "vmq" and result.status == -signal.SIGKILL:
        return
    assert result.status in (0, *plan.troubles), str(result)
    if plan.words[0] == "run" and result.status == 0:
        assert result.stdout == "done\n"
    assert "timed-out" not in result.stderr and "CRITICAL" not in result.stderr, str(result)


def measure(lab, plan):
    """How long the command takes unharmed. A power test's first run also makes its warm state."""
    for _ in range(1 + (plan.words[0] == "power-test" and plan.words is not ROOT_TEST)):
        lab.prepare(plan)
        began = time.monotonic()
        lab.vmq.ok(*plan.words)
    return time.monotonic() - began


def test_kills(lab, scale, name):
    plan = PLANS[name]
    lab.check_no_debris()
    span = measure(lab, plan)
    victims = itertools.cycle(faults.dice(name).sample(plan.victims, len(plan.victims)))
    tally = collections.Counter()
    for number, victim in zip(range(scale(*plan.kills)), victims):
        dice = faults.dice(name, number)
        boots = dice.random() < scale(0, 0.1)
        delay, killed = span, None
        # A kill counts only if it came before the command had ended.
        while not killed:
            delay *= dice.random()
            with faults.step(f"{name}, kill {number}: {victim} after {delay:.3f} s of {span:.3f}"):
                lab.prepare(plan)
                before = sha256(lab.box / "root.qcow2") if "seal" in plan.words else None
                result, killed = lab.strike(plan, victim, delay, dice)
                check_result(plan, victim, result) if killed else result.ok()
                lab.check_status(killed or 0)
                lab.check_images()
                assert not before or before == sha256(lab.box / "root.qcow2"), "sealing changed the machine"
                lab.check_box(plan, boots and killed)
                assert killed or delay > 1e-6, "no kill came in time"
        tally[f"{victim}, exit status {result.status}"] += 1
    with faults.step(f"{name}, after the kills"):
        lab.prepare(plan)
        lab.vmq.ok(*plan.words)
        lab.check_no_debris()
    print(f"{name}: {tally.total()} kills in {span:.2f} s: {dict(sorted(tally.items()))}")
