"""vmq under real KVM, inside an emulated guest."""

import contextlib

import pytest

from support import power
from support.kvm import IMAGE

pytestmark = pytest.mark.full

# Every exit to the outer kernel is emulated, so the guests do little but are given long.
PATIENT = "--timeout", "15m"
MAKE_KEY = "head -c 32 /dev/urandom >/dev/shm/key; od -An -v -tx1 /dev/shm/key | tr -d ' \\n' >key.hex"
SUSPEND = "echo mem >/sys/power/state"
IDENTITY = "hostname; cat /etc/machine-id; head -c 16 /dev/urandom | md5sum | cut -c 1-32"


def sh(kvm, box, line):
    return kvm.ok("exec", box, "--", "sh", "-c", line).stdout


def assert_clock_is_right(kvm, box):
    before = int(kvm.sh("date +%s"))
    assert before - 4 <= int(sh(kvm, box, "date +%s")) <= int(kvm.sh("date +%s")) + 2


@pytest.fixture
def box(kvm):
    """A warm clone of tiny, for which `auto` has chosen KVM."""
    name = kvm.up(IMAGE, *PATIENT)
    kvm.assert_uses_kvm(name)
    assert kvm.machine(name)["started_from"] == "warm"
    return name


def test_warm_clones_run_commands_and_are_their_own_machines(kvm, box):
    result = kvm("exec", box, "--", "sh", "-c", "dmesg | grep 'Hypervisor detected'; echo err >&2; exit 7").exits(7)
    assert "KVM" in result.stdout and result.stderr == "err\n"
    assert_clock_is_right(kvm, box)
    ours, theirs = sh(kvm, box, IDENTITY).split(), kvm.ok("run", IMAGE, "--", "sh", "-c", IDENTITY).stdout.split()
    assert len(ours) == len(theirs) == 3 and not set(ours) & set(theirs)


def test_s3_passes_and_fails_as_the_secret_is_wiped_or_not(kvm, box):
    test = "sleep-test", "--on", box, "--before", MAKE_KEY, "--wiped", "key.hex", *PATIENT
    report = kvm.json(*test, "--sleep-command", f"rm /dev/shm/key; {SUSPEND}", "--cycles", 2)
    assert (report["result"], report["cycles"]) == ("pass", 2)
    assert kvm.ok("events", box).stdout.count("WAKEUP") == 2
    assert_clock_is_right(kvm, box)
    assert kvm.json(*test, status=1)["reason"] == "secret-in-ram"


def test_a_snapshot_is_restored(kvm, box):
    sh(kvm, box, "echo old | tee /run/ram file; sync")
    kvm.ok("snapshot", box, "one")
    sh(kvm, box, "echo new | tee /run/ram file; sync")
    assert kvm.json("restore", box, "one")["started_from"] == "snapshot"
    kvm.assert_uses_kvm(box)
    assert sh(kvm, box, "echo 3 >/proc/sys/vm/drop_caches; cat /run/ram file") == "old\nold\n"
    assert_clock_is_right(kvm, box)


@pytest.mark.parametrize("sync", ["", "sync a .;"], ids=["broken", "sound"])
def test_a_power_test_gives_the_right_verdict(kvm, sync):
    words = [IMAGE, "--accel", "kvm", "--jobs", 1, "--workload", f"echo a >a; {sync} vmq-agent ack a"]
    words += ["--check", 'dmesg | grep -q "Hypervisor detected: KVM" && { test ! -s "$VMQ_ACKED" || grep -q a a; }']
    if sync:
        assert power.passes(kvm, *words, states=2)["promises"] == 1
    else:
        assert power.fails(kvm, *words, "--states", 1)["failure"]["last_promise"] == "a"


def test_a_printed_promise_is_placed_before_the_sync_that_follows(kvm):
    power.examples(kvm.outer)
    kvm.outer.ok("put", kvm.host, "power", "/work")
    commands = "--workload", "/work/power/journal --print-early", "--check", "/work/power/journal-check.sh"
    words = IMAGE, "--accel", "kvm", "--jobs", 1, "--put", "power", "--setup", "touch journal", *commands
    report = power.fails(kvm, *words, "--writeback", "natural", "--states", 30)
    assert (report["failure"]["last_promise"], report["failure"]["after_writes"]) == ("record 1", 0)
    assert report["diagnosis"]["calls"][0]["note"] == "not synced yet"


@pytest.mark.parametrize("sync", ["sync t || sync t", "sync t"], ids=["broken", "sound"])
def test_a_retried_fsync_is_found(kvm, sync):
    words = [IMAGE, "--accel", "kvm", "--jobs", 1, "--fault", "write-error", "--atomic", "f", *PATIENT]
    words += ["--workload", f"echo a >t && {{ {sync}; }} && mv t f && sync . && echo saved"]
    if "||" in sync:
        calls = power.fails(kvm, *words, "--states", 1)["diagnosis"]["calls"]
        assert [(call["call"], call["fate"]) for call in calls[:2]] == [("fsync", "failed"), ("fsync", "next")]
    else:
        assert kvm.json("power-test", *words, "--states", 2)["faults"][0]["covered"] == 2


def test_an_update_that_removes_init_first_does_not_boot(kvm):
    """Three boots: the recording, the finished workload, and the state that has no init."""
    kvm.timeout = 3000
    words = [IMAGE, "--accel", "kvm", "--jobs", 1, "--root", "--states", 1, "--writeback", "natural", "--timeout", "45m"]
    words += ["--workload", "rm /usr/sbin/init; sync; ln -s /usr/bin/busybox /usr/sbin/init; sync"]
    words += ["--check", 'dmesg | grep -q "Hypervisor detected: KVM"']
    report = power.fails(kvm, *words, reason="boot-failed")
    assert report["diagnosis"]["files"][0]["path"] == "/usr/sbin/init"


def test_s4_resumes_the_same_boot_in_a_new_qemu(kvm, box):
    first = kvm.machine(box)["pid"]
    checks = "--before", "echo kept >/run/note", "--after", "cat /run/note", "--expect", "kept"
    assert kvm.json("sleep-test", "--on", box, "--state", "s4", *checks, *PATIENT)["result"] == "pass"
    assert kvm.machine(box)["pid"] != first
    kvm.assert_uses_kvm(box)
    assert_clock_is_right(kvm, box)


@pytest.mark.parametrize("state", ["s3", "s4"])
def test_nine_hours_are_skipped(kvm, box, state):
    check = "[ $(cut -d. -f1 /proc/uptime) -ge 32400 ]"
    kvm.ok("sleep-test", "--on", box, "--state", state, "--skip", "9h", "--after", check, *PATIENT)
    assert abs(int(sh(kvm, box, "date +%s")) - int(kvm.sh("date +%s")) - 32400) < 60


def test_an_alarm_rings(kvm, box):
    alarm = "echo +28800 >/sys/class/rtc/rtc0/wakealarm"
    (wake,) = kvm.json("sleep-test", "--on", box, "--before", alarm, "--wake-after", "8h", *PATIENT)["wakes"]
    assert wake["woken_by"] == "alarm"


def test_a_cold_start_boots_and_shuts_down(kvm):
    box = kvm.up(IMAGE, "--cold", *PATIENT)
    kvm.assert_uses_kvm(box)
    assert kvm.machine(box)["started_from"] == "boot"
    assert sh(kvm, box, "hostname") == box + "\n"
    kvm.ok("down", box, "--keep", *PATIENT)
    assert {"outcome": "poweroff", "clean": True}.items() <= kvm.machine(box).items()


@contextlib.contextmanager
def replaced(kvm, path, stand_in):
    kvm.sh(f"mount -o bind {stand_in} {path}")
    try:
        yield
    finally:
        kvm.sh(f"umount {path}")


def doctor(kvm, name):
    return next(check for check in kvm("doctor", "--json").json()["checks"] if check["name"] == name)


def test_a_host_that_cannot_create_a_vm_emulates_and_says_why(kvm):
    assert doctor(kvm, "accelerator")["finding"] == "kvm"
    blank = "--no-agent", "--disk", "1M", "--memory", "64M"
    with replaced(kvm, "/dev/kvm", "/dev/null"):
        assert "KVM_CREATE_VM failed" in doctor(kvm, "accelerator")["finding"]
        kvm.fails("accel-unavailable", 1, "up", "asked", *blank, "--accel", "kvm")
        for name in "first", "second":
            assert kvm.ok("up", name, *blank).stderr.count("KVM_CREATE_VM failed") == 1
            assert kvm.machine(name)["accel"] == "tcg"
            kvm.ok("down", name, "--force")


def test_a_host_with_another_cpu_has_another_warm_state(kvm):
    def ram_of(accel):
        argv = kvm.json("up", "a", "--image", IMAGE, "--accel", accel, "--dry-run")["argv"]
        return next(word for word in argv if "mem-path" in word)

    def ram_after(edit, accel="kvm"):
        kvm.sh(f"sed '{edit}' /proc/cpuinfo >/tmp/cpuinfo")
        with replaced(kvm, "/proc/cpuinfo", "/tmp/cpuinfo"):
            return ram_of(accel)

    usual = ram_of("kvm")
    assert ram_after("/^cpu MHz/s/:.*/: 1/") == usual
    assert ram_after("/^flags/s/ sse2//") != usual
    assert ram_after("/^model\\t/s/:.*/: 999/") != usual
    assert ram_after("/^flags/s/ sse2//", "tcg") == ram_of("tcg")


def test_doctor_checks_what_macos_needs_of_the_host(kvm):
    for value, status in ("1", "ok"), ("0", "warning"):
        kvm.sh(f"echo {value} >/sys/module/kvm/parameters/ignore_msrs")
        assert doctor(kvm, "ignore-msrs")["status"] == status
