"""The verdicts of `power-test`, on tiny."""

import re

import pytest

from support import power

# Makes the promise "a" while the file "a" is only in the guest's memory.
BROKEN_PROMISE = ["--workload", "echo a >a; vmq-agent ack a"]


def test_a_correct_program_passes(vmq, tiny):
    result = vmq.ok("power-test", tiny, *power.journal(vmq), "--states", 6)
    assert "after 4 promises" in result.stdout
    assert re.search(r"6 of \d+ crash states were checked", result.stdout)
    assert "in 3 orders of writeback" in result.stdout and "checking 3 crash states" in result.stderr
    assert not (vmq.cwd / "vmq-artifacts").exists()


@pytest.mark.full
def test_acks_after_fsync_pass_with_small_sectors(vmq, tiny):
    words = ["--workload", "dd if=/dev/urandom of=a bs=4k count=1 conv=notrunc,fsync; vmq-agent ack $(md5sum a)"]
    words += ["--setup", "dd if=/dev/zero of=a bs=4k count=1", "--mount-options", "noatime"]
    words += ["--check", 'test ! -s "$VMQ_ACKED" || test "$(echo $(md5sum a))" = "$(cat "$VMQ_ACKED")"']
    whole = power.passes(vmq, tiny, *words, states=2)
    torn = power.passes(vmq, tiny, *words, "--sector-size", 512, states=1)
    assert torn["states"]["log2_possible"] > whole["states"]["log2_possible"] + 3


def test_promises_with_no_flush_and_no_fsync_fail(vmq, tiny):
    report = power.fails(vmq, tiny, *power.journal(vmq, "--no-sync"), "--states", 3)
    assert (report["promises"], report["failure"]["last_promise"]) == (4, "record 4")


@pytest.mark.parametrize("mode", ["--print-early", pytest.param("--ack-early", marks=pytest.mark.full)])
def test_a_promise_just_before_fsync_fails_whatever_the_jobs(vmq, tiny, mode):
    words = [tiny, *power.journal(vmq, mode), "--writeback", "natural", "--states", 4]
    first = power.fails(vmq, *words, "--jobs", 1)
    assert first["states"]["failed"] == 1 and first["states"]["covered"] < 4
    every = power.fails(vmq, *words, "--jobs", 3, "--keep-going")
    assert every["states"]["covered"] == 4
    assert every["states"]["failed"] == len(every["failures"]) >= 2
    assert every["failure"]["last_promise"].startswith("record ")


@pytest.mark.full
def test_write_fsync_rename_fsync_passes(vmq, tiny):
    power.passes(vmq, tiny, *power.replace(vmq), "--mount-options", "noauto_da_alloc", states=8)


@pytest.mark.parametrize("mode, found", [("--no-file-sync", "found ''"), ("--no-folder-sync", "found '[012]'")])
def test_leaving_out_an_fsync_fails(vmq, tiny, mode, found):
    report = power.fails(vmq, tiny, *power.replace(vmq, mode), "--mount-options", "noauto_da_alloc", "--states", 5)
    assert re.search(found, report["failure"]["output"])


def test_promises_are_lines_in_their_order(vmq, tiny):
    """Also shows that --user and --env reach all three commands."""
    me = 'test "$(id -un) $WORD $PWD" = "user yes /data" && test -O .'
    workload = f"{me} && echo one && printf th && vmq-agent ack two 2 && echo no >&2 && printf 'ree\\n\\nlast' && touch a"
    check = f"{me} && printf 'one\\ntwo 2\\nthree\\n\\nlast\\n' | head -n $(wc -l <$VMQ_ACKED) | cmp - $VMQ_ACKED"
    words = ["--setup", me, "--workload", workload, "--check", check, "--user", "user", "--env", "WORD=yes"]
    assert power.passes(vmq, tiny, *words, states=2)["promises"] == 5


def test_a_failed_mount_is_a_failure(vmq, tiny):
    workload = """disk=$(awk '$2 == "/data" { print $1 }' /proc/mounts); cd /; umount /data
        dd if=$disk of=/tmp/first bs=4k count=1; dd if=/dev/zero of=$disk bs=4k count=1 conv=fsync
        vmq-agent ack wiped; dd if=/tmp/first of=$disk conv=fsync; mount $disk /data"""
    report = power.fails(vmq, tiny, "--workload", workload, "--check", "true", "--states", 1, reason="mount-failed")
    assert "did not mount as ext4" in report["message"]


@pytest.mark.full
def test_a_hung_checker_is_a_failure(vmq, tiny):
    words = [*BROKEN_PROMISE, "--check", "test -s a || sleep 1000", "--check-timeout", "4s", "--states", 1]
    assert "--check hung" in power.fails(vmq, tiny, *words, reason="timed-out")["message"]


def test_a_panic_is_a_failure(vmq, tiny):
    words = [*BROKEN_PROMISE, "--check", "test -s a || echo c >/proc/sysrq-trigger", "--states", 1]
    power.fails(vmq, tiny, *words, "--artifacts", "found", reason="panicked")
    assert "Kernel panic" in (vmq.cwd / "found/serial.log").read_text()


@pytest.mark.parametrize(
    "options, code, fragment",
    [
        ({"--setup": "exit 3"}, "command-failed", "--setup exited with status 3"),
        ({"--workload": "touch a; exit 4"}, "command-failed", "--workload exited with status 4"),
        ({"--workload": "echo c >/proc/sysrq-trigger"}, "guest-panicked", "--workload"),
        ({"--workload": "echo done; touch /tmp/a"}, "nothing-to-explore", "wrote nothing"),
        ({"--setup": "echo a >f", "--workload": "cat f"}, "nothing-to-explore", "wrote nothing"),
        ({"--mount-options": "nonsense"}, "mount-failed", "did not mount"),
        pytest.param({"--fs": "xfs"}, "program-not-found", "xfsprogs", marks=pytest.mark.full),
    ],
)
def test_errors_are_not_failures(vmq, tiny, options, code, fragment):
    words = [word for pair in {"--workload": "touch a", "--check": "true", **options}.items() for word in pair]
    report = vmq.json("power-test", tiny, *words, status=2)
    assert (report["result"], report["error"]["code"]) == ("error", code)
    assert fragment in report["error"]["message"]


def test_a_checker_that_fails_on_the_clean_disk_is_an_error(vmq, tiny):
    report = vmq.json("power-test", tiny, "--workload", "echo a >a", "--check", "rm a; false", "--keep", status=2)
    assert report["error"]["code"] == "check-failed" and "cleanly unmounted" in report["message"]
    assert vmq.ok("exec", vmq.adopt(report["machine"]), "--", "cat", "/data/a").stdout == "a\n"


@pytest.mark.full
def test_running_out_of_time_is_not_a_pass(vmq, tiny):
    vmq.ok("power-test", tiny, *power.journal(vmq), "--states", 1)
    words = [*power.journal(vmq), "--sector-size", 512, "--states", 10000, "--timeout", "15s"]
    report = vmq.json("power-test", tiny, *words, status=2)
    assert report["error"]["code"] == "unfinished"
    assert report["states"]["covered"] < 10000


@pytest.mark.full
def test_cold_machines_see_the_same_states(vmq, tiny):
    words = [*BROKEN_PROMISE, "--check", "cat a", "--states", 1, "--cold", "--artifacts", "found"]
    assert power.fails(vmq, tiny, *words)["failure"]["last_promise"] == "a"
    assert "-incoming" not in (vmq.cwd / "found/argv.txt").read_text()


@pytest.mark.full
@pytest.mark.parametrize("seed", range(1, 21))
def test_no_seed_fails_a_correct_program(vmq, tiny, seed):
    program = power.replace(vmq) if seed % 2 else power.journal(vmq)
    assert power.passes(vmq, tiny, *program, "--seed", seed, states=6)["seed"] == seed
