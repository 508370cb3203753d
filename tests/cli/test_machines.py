"""A machine's life, and what vmq says of it, when QEMU or vmq itself misbehaves."""

import json
import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from support import faults, processes
from support.fake import CONT, REPLY, event, say, shutdown
from support.processes import find, wait_until

PANIC_LINE = "[    1.000000] Kernel panic - not syncing: no init\r\n"
DISK_FULL = event("BLOCK_IO_ERROR", action="stop", reason="No space left on device")

VERDICTS = {
    "panic": ([event("GUEST_PANICKED", action="pause")], "panicked", "panic"),
    "panic on the console alone": ([say(PANIC_LINE), event("RTC_CHANGE")], "panicked", "panic"),
    "panic, then an exit": ([event("GUEST_PANICKED"), shutdown()], "stopped", "panic"),
    "io-error": ([DISK_FULL, event("STOP"), ["status", "io-error"]], "paused", "host-error"),
    "internal-error": ([event("STOP"), ["status", "internal-error"]], "paused", "host-error"),
    "host-error": ([shutdown("host-error")], "stopped", "host-error"),
    "abort": ([["exit", 1]], "stopped", "host-error"),
    "not QMP": ([["raw", "}{ nonsense\n"]], "stopped", "host-error"),
    "hibernated": ([event("SUSPEND_DISK"), shutdown()], "stopped", "hibernate"),
    "powered off": ([shutdown()], "stopped", "poweroff"),
    "rebooted": ([event("RESET", reason="guest-reset")], "running", None),
    "asleep": ([event("SUSPEND")], "suspended", None),
    "woken": ([event("SUSPEND"), event("WAKEUP")], "running", None),
    "paused": ([event("STOP")], "paused", None),
    "button only": ([event("POWERDOWN"), event("FROM_THE_FUTURE", x=[1])], "running", None),
    "end of stream": ([["signal", "SIGKILL"]], "stopped", "killed"),
    "host signal": ([shutdown("host-signal")], "stopped", "killed"),
}


def state_of(vmq, name="box"):
    machine = vmq.machine(name)
    return machine["state"], machine["outcome"]


def supervisor_of(machine):
    return int(Path(f"/proc/{machine['pid']}/stat").read_text().rpartition(")")[2].split()[1])


def await_no_process(vmq):
    wait_until(lambda: not find(vmq.mark), what="every process to end")


@pytest.mark.parametrize("case", VERDICTS)
def test_verdict(vmq, fake, case):
    actions, state, outcome = VERDICTS[case]
    fake.up()
    fake.act("box", *actions)
    if state == "stopped":
        vmq.ok("wait", "box", "stopped")
    machine = vmq.machine("box")
    assert (machine["state"], machine["outcome"], machine["clean"]) == (state, outcome, None)
    assert machine["ready"] == (state == "running")
    assert (machine["pid"] is None) == (state == "stopped")


@pytest.mark.parametrize(
    "case, status, reason",
    [
        ("asleep", 0, None),
        ("hibernated", 0, None),
        ("panic", 1, "panicked"),
        ("powered off", 1, "powered-off"),
        ("end of stream", 1, "stopped"),
        ("io-error", 2, "host-error"),
        ("internal-error", 2, "host-error"),
    ],
)
def test_a_wait_ends_as_soon_as_it_is_settled(vmq, fake, case, status, reason):
    fake.up()
    waiting = vmq.start("wait", "box", "suspended", "--json", timeout=20)
    fake.act("box", *VERDICTS[case][0])
    assert waiting.wait().exits(status).json().get("reason") == reason


def test_a_silent_guest_times_out_with_its_last_lines(vmq, fake):
    fake.up()
    fake.act("box", say("last words\r\n"), event("RTC_CHANGE"))
    answer = vmq.json("wait", "box", "stopped", "--timeout", "100ms", status=1)
    assert (answer["result"], answer["reason"], answer["state"]) == ("fail", "timed-out", "running")
    assert "last words" in answer["detail"]


def test_status_describes_a_machine(vmq, fake):
    fake.on("human-monitor-command", ["reply", "  TCP[HOST_FORWARD]  13  127.0.0.1 40123  10.0.2.15  22  0  0\r\n"])
    fake.up("box", "--forward", "22")
    expected = {
        "name": "box",
        "image": None,
        "state": "running",
        "ready": True,
        "pid": fake.logged("pid")[0],
        "accel": "tcg",
        "forwards": [{"host": 40123, "guest": 22}],
        "outcome": None,
    }
    assert expected.items() <= vmq.machine("box").items()
    assert "127.0.0.1:40123->22" in vmq.ok("status").stdout


def test_several_ups_at_once_make_one_machine(vmq, fake):
    fake.on("start", ["sleep", 0.2])
    jobs = [vmq.start("up", "box", *fake.boot, "--json") for _ in range(4)]
    pids = {job.wait().ok().json()["machines"][0]["pid"] for job in jobs}
    assert list(pids) == fake.logged("pid")
    assert os.listdir(vmq.home / "machines") == ["box"]


@pytest.mark.parametrize("case", ["panic", "powered off", "end of stream", "hibernated"])
def test_up_boots_an_ended_machine_again(vmq, fake, case):
    first = fake.up()["pid"]
    fake.act("box", *VERDICTS[case][0])
    assert vmq.json("up", "box")["machines"][0]["pid"] != first
    assert state_of(vmq) == ("running", None)
    assert first not in vmq.processes()


@pytest.mark.parametrize(
    "trigger, actions",
    [
        ("start", [["stderr", "no such device"], ["exit", 1]]),
        ("cont", [["stderr", "no such device"], ["signal", "SIGKILL"]]),
        ("cont", [["refuse", "no such device"]]),
        ("qmp_capabilities", [["refuse", "no such device"]]),
    ],
)
def test_a_failed_start_shows_the_cause_and_leaves_nothing(vmq, fake, trigger, actions):
    fake.on(trigger, *actions)
    assert "no such device" in vmq.fails("qemu-failed", 1, "up", "box", *fake.boot).stderr
    assert os.listdir(vmq.home / "machines") == []
    await_no_process(vmq)


def test_a_failed_restart_keeps_the_disks(vmq, fake):
    fake.up()
    vmq.ok("crash", "box")
    assert state_of(vmq) == ("stopped", "crash")
    vmq.fails("machine-not-running", 1, "crash", "box")
    fake.on("start", ["exit", 1])
    vmq.fails("qemu-failed", 1, "up", "box")
    assert state_of(vmq) == ("stopped", "host-error")


def test_a_qemu_that_never_greets_is_ended(vmq, fake):
    fake.on("start", ["sleep", 600])
    vmq.fails("timed-out", 1, "up", "box", *fake.boot, "--timeout", "1s")
    await_no_process(vmq)


def test_down_asks_first_even_if_the_guest_sleeps(vmq, fake):
    fake.up()
    fake.act("box", event("SUSPEND"))
    (entry,) = vmq.json("down", "box")["machines"]
    assert (entry["outcome"], entry["killed"], entry["deleted"]) == ("poweroff", False, True)
    assert fake.logged("command")[-2:] == ["system_wakeup", "system_powerdown"]
    assert os.listdir(vmq.home / "machines") == []
    await_no_process(vmq)


def test_down_escalates_and_says_so(vmq, fake):
    fake.on("system_powerdown", event("POWERDOWN"), REPLY)
    fake.up()
    result = vmq.ok("down", "box", "--keep", "--timeout", "500ms")
    assert "was killed" in result.stdout
    assert "in time" in result.stderr
    assert state_of(vmq) == ("stopped", "killed")


def test_down_with_force_does_not_ask(vmq, fake):
    fake.up()
    assert vmq.json("down", "box", "--force")["machines"][0]["killed"]
    assert "system_powerdown" not in fake.logged("command")


def test_a_hung_machine_leaves_the_others_their_time(vmq, fake):
    fake.on("system_powerdown")
    fake.up("a")
    fake.on("system_powerdown", REPLY, ["sleep", 0.2], shutdown())
    fake.up("b")
    machines = vmq.json("down", "--all", "--timeout", "2s")["machines"]
    assert [entry["outcome"] for entry in machines] == ["killed", "poweroff"]


@pytest.mark.parametrize("frozen", ["qemu", "supervisor"])
def test_a_frozen_machine_is_unknown_and_can_be_removed(vmq, fake, frozen):
    machine = fake.up()
    os.kill(machine["pid"] if frozen == "qemu" else supervisor_of(machine), signal.SIGSTOP)
    (entry,) = vmq.json("status", "--timeout", "200ms")["machines"]
    assert (entry["state"], entry["ready"]) == ("unknown", False)
    vmq.ok("down", "box", "--force")
    await_no_process(vmq)


@pytest.mark.parametrize("case", ["woken", "asleep"])
def test_qemu_dies_with_its_supervisor(vmq, fake, case):
    machine = fake.up()
    fake.act("box", *VERDICTS[case][0])
    waiting = vmq.start("wait", "box", "stopped")
    os.kill(supervisor_of(machine), signal.SIGKILL)
    assert state_of(vmq) == ("stopped", "killed")
    waiting.wait().ok()
    await_no_process(vmq)
    assert fake.up()["state"] == "running"


def status_is_true(vmq):
    claimed = {entry["pid"] for entry in vmq.json("status")["machines"] if entry["state"] != "stopped"}
    return claimed == {pid for pid, line in find(vmq.mark).items() if "fake-qemu" in line}


@pytest.mark.parametrize("victim", ["up", "down", "supervisor"])
def test_a_kill_at_any_moment_leaves_a_true_status(vmq, fake, victim):
    began = time.monotonic()
    fake.up()
    span = time.monotonic() - began
    for step in range(8):
        if victim != "down":
            vmq.ok("down", "box", "--force")
        job = vmq.start("down", "box") if victim == "down" else vmq.start("up", "box", *fake.boot)
        pid = min(wait_until(lambda: faults.pids(vmq, "supervisor"))) if victim == "supervisor" else job.pid
        time.sleep(span * (step / 8) ** 2)
        os.kill(pid, signal.SIGKILL)
        job.wait()
        wait_until(lambda: status_is_true(vmq), what="a true status")
        assert fake.up()["state"] == "running"
        assert os.listdir(vmq.home / "machines") == ["box"]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.parametrize("moment", ["start", "cont"])
def test_a_tests_machine_goes_with_its_command(vmq, fake, moment, number):
    fake.on(moment, *(CONT if moment == "cont" else []), ["sleep", 600])
    job = vmq.start("sleep-test", *fake.boot, "--expect-serial", "awake")
    wait_until(lambda: fake.logged("pid") and (moment == "start" or "cont" in fake.logged("command")))
    job.signal(number).wait()
    await_no_process(vmq)
    assert os.listdir(vmq.home / "machines") == []


def test_events_are_kept_from_before_the_cpus_start_and_can_be_followed(vmq, fake):
    fake.on("qmp_capabilities", REPLY, event("EARLY", n=1))
    fake.up()
    following = vmq.start("events", "box", "--follow", "--json").wait_for("VMQ_RUNNING")
    fake.act("box", shutdown())
    followed = [json.loads(line) for line in following.wait().ok().stdout.splitlines()]
    names = ["VMQ_START", "EARLY", "RESUME", "VMQ_RUNNING", "SHUTDOWN", "VMQ_EXIT"]
    assert [entry["event"] for entry in followed] == names
    assert [entry["event"] for entry in vmq.json("events", "box")["events"]] == names
    assert 'EARLY {"n":1}' in vmq.ok("events", "box").stdout


def test_qmp(vmq, fake):
    fake.on("ask", event("BETWEEN"), ["reply", ["é", 1]])
    fake.on("refused", ["refuse", "not today"])
    fake.on("ignored")
    fake.up()
    assert json.loads(vmq.ok("qmp", "box", "ask", '{"a": [true]}').stdout) == ["é", 1]
    assert fake.logged("arguments")[-1] == {"a": [True]}
    assert "not today" in vmq.fails("qmp-failed", 1, "qmp", "box", "refused").stderr
    vmq.fails("timed-out", 1, "qmp", "box", "ignored", "--timeout", "100ms")
    assert vmq.json("qmp", "box", "query-status")["return"]["status"] == "running"
    vmq.ok("qmp", "box", "quit")
    vmq.ok("wait", "box", "stopped")
    vmq.fails("machine-not-running", 1, "qmp", "box", "query-status")


def test_a_machine_whose_folder_is_deleted_ends(vmq, fake):
    fake.up()
    shutil.rmtree(vmq.home / "machines")
    processes.wait_until(lambda: not vmq.processes())


def test_down_asks_again_after_a_reboot(vmq, fake):
    fake.on("system_powerdown", REPLY, event("RESET", reason="guest-reset"), ["sleep", 0.2])
    fake.up()
    vmq.ok("down", "box", "--timeout", "2s")
    assert fake.logged("command").count("system_powerdown") > 1


def test_no_qemu_holds_the_authorization(vmq, fake):
    vmq.env["VMQ_AUTHORIZATION"] = "Bearer hidden"
    assert b"hidden" not in Path(f"/proc/{fake.up()['pid']}/environ").read_bytes()


def test_gc_removes_what_killed_commands_left(vmq, fake):
    fake.up()
    left = [vmq.home / folder for folder in ("cache/power/a", "cache/scenarios/b", "machines/box/snapshot.new")]
    for folder in left:
        folder.mkdir(parents=True)
        folder.with_name(folder.name + ".lock").touch()
    vmq.ok("gc")
    assert not any(folder.exists() for folder in left)


def test_the_cause_of_a_panic_is_shown_however_long_its_dump(vmq, fake):
    fake.up("box")
    dump = "".join(f"[    1.000001]  frame_{number}+0x44/0x5c\r\n" for number in range(30))
    fake.act("box", say("no disk has a system\r\n" + PANIC_LINE + dump), event("GUEST_PANICKED", action="pause"))
    wait_until(lambda: "frame_29" in vmq.ok("logs", "box").stdout)
    vmq.ok("wait", "box", "panicked")
    detail = vmq.json("wait", "box", "suspended", status=1)["detail"]
    assert "no disk has a system" in detail and "not syncing: no init" in detail
