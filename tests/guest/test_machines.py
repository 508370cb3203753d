"""The life of a machine, on real guests."""

import os
import signal
import time

import pytest

from support import processes
from support.vmq import Vmq


def sh(vmq, box, line):
    return vmq.ok("exec", box, "--", "sh", "-c", line).stdout


def test_suspend_wake_and_hibernate_keep_the_boot(vmq, tiny):
    box = vmq.up(tiny, "--rtc", "2030-01-01")
    began = time.monotonic()
    sh(vmq, box, "echo here > /run/memory")
    vmq.fails("machine-not-suspended", 1, "wake", box)
    waiter = vmq.start("wait", box, "suspended")
    vmq.ok("suspend", box)
    waiter.wait().ok()
    assert vmq.json("qmp", box, "query-status")["return"]["status"] == vmq.machine(box)["state"] == "suspended"
    vmq.fails("machine-suspended", 125, "exec", box, "--", "true")
    vmq.ok("wake", box)

    vmq.ok("suspend", box, "--state", "s4")
    assert (vmq.machine(box)["state"], vmq.machine(box)["outcome"]) == ("stopped", "hibernate")
    vmq.ok("wake", box)
    elapsed = time.monotonic() - began
    assert elapsed - 2 <= int(sh(vmq, box, "date +%s")) - 1893456000 < elapsed + 300
    assert sh(vmq, box, "cat /run/memory /sys/class/rtc/rtc0/date") == "here\n2030-01-01\n"
    names = [event["event"] for event in vmq.json("events", box)["events"]]
    assert [name for name in names if name in ("SUSPEND", "WAKEUP", "SUSPEND_DISK", "RESET")] == [
        "SUSPEND", "WAKEUP", "SUSPEND_DISK",
    ]  # fmt: skip

    vmq.ok("suspend", box)
    (stopped,) = vmq.json("down", box)["machines"]
    assert stopped["clean"] and stopped["deleted"]


def test_two_ups_make_one_machine_and_it_ends_with_its_supervisor(vmq, tiny):
    jobs = [vmq.start("up", vmq.name(), "--image", tiny, "--json") for _ in range(2)]
    (pid,) = {job.wait().ok().json()["machines"][0]["pid"] for job in jobs}
    assert vmq.machine(vmq.name()) == {
        "name": vmq.name(), "image": "tiny", "state": "running", "ready": True, "pid": pid, "accel": "tcg",
        "forwards": [], "outcome": None, "clean": None, "cause": None, "started_from": "warm", "lan": None,
        "lan_address": None, "lid": None, "ac": None, "battery": None, "link": "up", "skipped": 0,
        "disk": "ok", "filled": [],
    }  # fmt: skip
    (supervisor,) = set(vmq.processes()) - {pid}
    os.kill(supervisor, signal.SIGKILL)
    processes.wait_until(lambda: not vmq.processes())
    assert (vmq.machine(vmq.name())["state"], vmq.machine(vmq.name())["outcome"]) == ("stopped", "killed")


def test_the_machine_of_a_killed_run_goes(vmq, tiny):
    job = vmq.start("run", tiny, "--", "sh", "-c", "hostname; echo started; sleep 1000").wait_for("started")
    name = job.so_far().stdout.split()[0]
    job.signal(signal.SIGKILL).wait()
    processes.wait_until(lambda: not vmq.processes())
    vmq.fails("machine-not-found", 1, "status", name)


@pytest.mark.full
def test_a_home_with_an_awkward_path(vmq, tiny, tmp_path):
    other = Vmq(tmp_path)
    other.timeout = vmq.timeout
    other.home = tmp_path / ("é, a:b " * 24).strip()
    assert len(os.fsencode(other.home)) > 200
    digest = next(image["digest"] for image in vmq.json("image", "list")["images"] if image["name"] == tiny)
    for part in (f"images/store/{digest}", "images/names"):
        (other.home / part).mkdir(parents=True)
        for file in (vmq.home / part).iterdir():
            os.link(file, other.home / part / file.name)
    other.write("cd/file", "on the CD")
    try:
        other.ok("sleep-test", tiny, "--iso", "cd", "--expect-file", "/media/VMQ/file=on the CD")
    finally:
        other.close()


@pytest.mark.full
@pytest.mark.parametrize("day", ["1970-01-01", "2100-03-01"])
def test_the_clock_at_the_ends_of_its_range(vmq, tiny, day):
    box = vmq.up(tiny, "--rtc", day + "T00:00:00")
    assert sh(vmq, box, "date +%F") == day + "\n"
    vmq.ok("snapshot", box, "one")
    vmq.ok("restore", box, "one")
    assert sh(vmq, box, "date +%F") == day + "\n"


@pytest.mark.full
def test_an_ordinary_user_can_open_tun_and_fuse(vmq, tiny):
    script = "exec 3<>/dev/net/tun 4<>/dev/fuse; unshare -rn tunctl -t tap7; cat /proc/misc"
    assert {"tun", "fuse"} <= set(vmq.ok("run", tiny, "--user", "user", "--", "sh", "-ec", script).stdout.split())
