"""`power-test --fault`: programs under disks that fail or fill."""

import contextlib
import shutil
import subprocess

import pytest

from support import TOP, faults, power

full = pytest.mark.full

KINDS = ("write-error", "flush-error", "full")
EVERY_FAULT = [word for kind in KINDS for word in ("--fault", kind)]
EXAMPLES = TOP / "docs/examples/failing-disks"
PROMISED_DATA = ["--check", "[ ! -s $VMQ_ACKED ] || grep data f"]


def append(vmq, arguments):
    folder = shutil.copytree(EXAMPLES, vmq.cwd / "example", dirs_exist_ok=True)
    subprocess.run(["make", "--quiet", "--always-make"], cwd=folder, check=True)
    commands = ["--workload", f"/work/example/append {arguments}", "--check", "/work/example/append-check.sh"]
    return ["--put", folder, "--setup", "touch log", *commands]


def save(way):
    commands = ["--setup", "echo colour=red >settings", "--workload", f"/work/save.sh {way}"]
    return ["--put", EXAMPLES / "save.sh", *commands, "--atomic", "settings"]


def calls(report):
    return [(call["call"], call["path"], call["fate"]) for call in report["diagnosis"]["calls"]]


def source_of(call):
    name, line = call["source"].split(":")
    return (EXAMPLES / name).read_text().splitlines()[int(line) - 1]


def counts(report, member):
    return {fault["kind"]: fault[member] for fault in report["faults"]}


def passes(vmq, *words, **options):
    """Each fault must have fired, and the checker must have been able to fail."""
    report = vmq.json("power-test", *words, **options)
    assert (report["result"], report["warnings"], report["notes"]) == ("pass", [], [])
    assert set(counts(report, "covered")) == set(words) & set(KINDS)
    assert all(counts(report, "covered").values())
    return report


def test_a_full_disk_empties_a_file_that_is_replaced_in_place(vmq, tiny):
    options = ["--fault", "full", "--states", 1]
    report = power.fails(vmq, tiny, *save("in-place"), *options)
    assert calls(report) == [("truncate", "settings", "landed"), ("write", "settings", "failed")]
    assert "settings is left empty" in report["diagnosis"]["files"][0]["message"]
    assert "ENOSPC" in report["diagnosis"]["calls"][1]["note"] and "rename" in report["diagnosis"]["hint"]
    assert (report["failure"]["fault"]["kind"], report["failure"]["fault"]["status"]) == ("full", 1)
    passes(vmq, tiny, *save("rename"), *options)


@full
@pytest.mark.parametrize("kind", ["write-error", "flush-error"])
def test_a_second_fsync_saves_nothing(vmq, tiny, kind):
    report = power.fails(vmq, tiny, *append(vmq, "retry-fsync 4 100"), "--fault", kind)
    assert calls(report)[:2] == [("fsync", "log", "failed"), ("fsync", "log", "next")]
    first, second, *_ = report["diagnosis"]["calls"]
    assert "fsync(fd) == 0" in source_of(first) and "fsync(fd) != 0" in source_of(second)
    assert "promised" in report["diagnosis"]["sequel"] and "write the data again" in report["diagnosis"]["hint"]


@full
@pytest.mark.parametrize("records, options", [("4 20000", []), ("60 100", ["--states", 4, "--user", "user"])])
def test_an_ignored_short_write_loses_a_record(vmq, tiny, records, options):
    report = power.fails(vmq, tiny, *append(vmq, f"ignore-short {records}"), "--fault", "full", *options)
    assert calls(report)[:2] == [("write", "log", "failed"), ("fsync", "log", "next")]
    assert "write(fd" in source_of(report["diagnosis"]["calls"][0])
    assert "write the rest" in report["diagnosis"]["hint"]


@full
def test_a_careful_log_passes_with_two_jobs(vmq, tiny):
    report = passes(vmq, tiny, *append(vmq, "careful 2 6000"), *EVERY_FAULT, "--states", 36, "--jobs", 2)
    assert report["states"]["covered"] == sum(counts(report, "covered").values()) > 24


@full
def test_a_careful_rename_passes_cuts_and_faults_in_one_machine_at_a_time(vmq, own_vmq, tiny):
    words = [*save("rename"), *EVERY_FAULT, "--fault", "cut", "--user", "user", "--states", 16]
    report = passes(own_vmq, tiny, *words, env={"VMQ_MAX_MACHINES": 1})
    assert report["states"]["covered"] == 4 + sum(counts(report, "covered").values())


@full
def test_an_overwrite_in_place_with_a_second_fdatasync(vmq, tiny):
    workload = "echo data | dd of=f conv=notrunc && { sync -d f || sync -d f; } && echo saved"
    words = ["--setup", "echo none >f", "--workload", workload, "--atomic", "f", "--fault", "write-error"]
    report = power.fails(vmq, tiny, *words, "--isolate")
    assert calls(report) == [("fdatasync", "f", "failed"), ("fdatasync", "f", "next")]


@full
def test_a_rename_after_an_ignored_error_with_every_failure(vmq, tiny):
    workload = "echo data >t; sync t; mv t f; sync .; echo saved"
    words = ["--setup", "echo old >f", "--workload", workload, *PROMISED_DATA, "--fault", "full"]
    report = power.fails(vmq, tiny, *words, "--keep-going", "--states", 4)
    assert counts(report, "failed")["full"] == len(report["failures"]) > 1
    assert any("do not rename t" in cause["diagnosis"]["hint"] for cause in report["causes"])


@full
def test_an_error_loses_what_was_promised_unsynced_before_it(vmq, tiny):
    words = ["--setup", "touch lock", "--workload", "rm lock && echo unlocked && sync .", "--fault", "write-error"]
    report = power.fails(vmq, tiny, *words, "--check", "[ ! -s $VMQ_ACKED ] || [ ! -e lock ]")
    assert calls(report)[0] == ("unlink", "lock", "lost") and calls(report)[1][2] == "failed"
    assert "fsync the directory" in report["diagnosis"]["hint"]


@full
def test_an_error_that_no_call_gets_is_replayed_and_kept(vmq, tiny):
    words = ["--workload", "echo data >f && sync && echo saved", *PROMISED_DATA, "--fault", "write-error"]
    report = power.fails(vmq, tiny, *words, "--artifacts", "found")
    assert "no call got an error" in report["diagnosis"]["sequel"] and "only fsync" in report["diagnosis"]["hint"]
    assert report["failure"]["fault"]["message"] in (vmq.cwd / "found/timeline.html").read_text()
    again = power.fails(vmq, "--replay", "found", "--keep")
    box = vmq.adopt(again["machine"])
    assert again["failure"] == report["failure"]
    assert vmq.ok("exec", box, "--", "cat", "/run/vmq-acked").stdout == "saved\n"
    assert vmq("exec", box, "--", "grep", "data", "/data/f").status != 0


@full
@pytest.mark.parametrize(
    "workload, kind, reason",
    [
        ("until echo data >f; do sleep 1; done", "full", "timed-out"),
        ("echo data >f; sync f || echo c >/proc/sysrq-trigger", "write-error", "panicked"),
    ],
)
def test_a_hang_or_a_panic_is_a_failure_and_is_replayed(vmq, tiny, workload, kind, reason):
    words = ["--workload", workload, "--check", "ls", "--fault", kind, "--check-timeout", "5s"]
    report = power.fails(vmq, tiny, *words, "--artifacts", "found", reason=reason)
    assert "status" not in report["failure"]["fault"] and "did not end" in report["diagnosis"]["sequel"]
    assert ("give up" in report["diagnosis"]["hint"]) == (reason == "timed-out")
    assert "failed" in [fate for _, _, fate in calls(report)]
    assert ("Kernel panic" in (vmq.cwd / "found/serial.log").read_text()) == (reason == "panicked")
    assert power.fails(vmq, "--replay", "found", reason=reason)["failure"]["fault"] == report["failure"]["fault"]


@full
def test_a_fault_that_never_fires_is_not_counted(vmq, tiny):
    """An overwrite needs no space on ext4."""
    workload = "echo data | dd of=f conv=notrunc,fsync && echo saved"
    words = ["power-test", tiny, "--setup", "echo none >f", "--workload", workload, *PROMISED_DATA, "--fault", "full"]
    assert vmq.json(*words, status=2)["error"]["code"] == "nothing-to-explore"
    report = vmq.json(*words, "--fault", "write-error", "--states", 2)
    assert counts(report, "tried")["full"] > 0 and counts(report, "covered") == {"write-error": 1, "full": 0}
    assert report["states"]["covered"] == 1
    assert [warning["code"] for warning in report["warnings"]] == ["cannot-fail"]


@full
def test_a_service_is_not_tested_by_a_full_disk_and_gets_a_warning(vmq, tiny):
    service = "mkfifo /tmp/go /tmp/done; (read line </tmp/go; echo data >g; echo >/tmp/done) >/dev/null 2>&1 &"
    workload = "echo >/tmp/go; read line </tmp/done; echo data >f && sync f . && echo saved"
    words = ["--setup", service, "--workload", workload, *PROMISED_DATA, "--fault", "full", "--states", 1]
    (warning,) = vmq.json("power-test", tiny, *words)["warnings"]
    assert warning["code"] == "unfollowed-writes" and "--fault full" in warning["message"]


@full
def test_atomic_needs_contents_that_repeat(vmq, tiny):
    words = ["--workload", "head -c 16 /dev/urandom >f", "--atomic", "f", "--fault", "full"]
    assert "f differs from one run" in vmq.json("power-test", tiny, *words, status=2)["error"]["message"]


@full
def test_a_host_that_fills_after_the_fault_is_an_error(vmq, private_vmq, tiny):
    small = private_vmq
    small.timeout = vmq.timeout
    workload = "echo data >f; sync f || dd if=/dev/zero of=big bs=1M count=40 conv=fsync; echo saved"
    words = ["--workload", workload, *PROMISED_DATA, "--fault", "write-error", "--size", "64M", "--jobs", 1]
    with contextlib.closing(faults.SmallDisk(small, "48m")) as disk:
        disk.home.mkdir()
        (disk.home / "images").symlink_to(vmq.home / "images")
        report = small.json("power-test", tiny, *words, status=2)
    assert "could not be run so that write" in report["message"] and "No space left" in report["message"]


@full
def test_a_replay_is_kept_under_a_quota_and_refused_if_it_is_damaged(vmq, own_vmq, tiny):
    words = "--fault", "write-error", "--workload", "echo data >f; echo saved", "--atomic", "f", "--artifacts", "found"
    power.fails(own_vmq, tiny, *words)
    kept = own_vmq.json("power-test", "--replay", "found", "--keep", status=1, env={"VMQ_MAX_MACHINES": 1})
    assert own_vmq.ok("exec", kept["machine"], "--", "ls", "/data").stdout.split() == ["f", "lost+found"]

    record, promises = own_vmq.cwd / "found/replay/replay.json", own_vmq.cwd / "found/replay/promises.txt"
    for file, damage in (record, lambda text: text.replace("{", '{"first_cut": "1",', 1)), (promises, "{}more".format):
        whole = file.read_text()
        file.write_text(damage(whole))
        assert own_vmq.json("power-test", "--replay", "found", status=2)["reason"] == "record-damaged"
        file.write_text(whole)
