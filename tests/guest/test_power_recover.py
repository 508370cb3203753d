"""`power-test --recover`: a recovery that is itself cut."""

import pytest

from support import TOP, power

LEDGER = "/work/ledger.sh"
CHECK = ["--check", f"{LEDGER} check"]
HASTY = ["--recover", f"{LEDGER} recover-hastily"]
CAREFUL = ["--recover", f"{LEDGER} recover"]
PAY = ["--put", TOP / "docs/examples/power/ledger.sh", "--setup", f"{LEDGER} create", "--workload", f"{LEDGER} pay"]
SAVE = ["--workload", "echo data >f; sync f .; echo saved", "--writeback", "natural"]


def warnings(report):
    return [warning["code"] for warning in report["warnings"]]


def test_a_recovery_that_cannot_be_repeated_fails_after_a_second_cut(vmq, tiny):
    recover = ["--recover", "mkdir lock && sync . && rmdir lock && sync ."]
    report = power.fails(vmq, tiny, *SAVE, *recover, "--atomic", "f", "--states", 8, reason="recover-failed")
    assert report["failure"]["first_cut"] and "File exists" in report["failure"]["output"]


@pytest.mark.full
def test_one_cut_misses_the_hasty_recovery(vmq, tiny):
    power.passes(vmq, tiny, *PAY, "--check", f"{LEDGER} recover-hastily && {LEDGER} check", states=16)


@pytest.mark.full
def test_two_cuts_find_it_and_are_replayed(vmq, tiny):
    report = power.fails(vmq, tiny, *PAY, *HASTY, *CHECK, "--states", 16, "--keep-going", "--artifacts", "found")
    failure = report["failure"]
    assert all(each["first_cut"] for each in report["failures"]) and report["states"]["covered"] == 16
    assert ("unlink", "log", "landed") in [(c["call"], c["path"], c["fate"]) for c in failure["diagnosis"]["calls"]]
    assert power.fails(vmq, "--replay", "found")["failure"] == failure
    assert vmq.json("power-test", "--replay", "found", "--cut", failure["first_cut"])["result"] == "pass"


@pytest.mark.full
@pytest.mark.parametrize("options", [["--isolate"], ["--user", "user"]])
def test_two_cuts_find_it_in_other_machines_and_for_a_user(vmq, tiny, options):
    assert power.fails(vmq, tiny, *PAY, *HASTY, *CHECK, *options, "--states", 8)["failure"]["first_cut"]


@pytest.mark.full
def test_the_careful_recovery_passes(vmq, tiny):
    report = power.passes(vmq, tiny, *PAY, *CAREFUL, *CHECK, states=16)
    assert report["second_cuts"] == 8 and not warnings(report)


@pytest.mark.full
def test_a_recovery_that_changes_nothing_is_a_warning(vmq, tiny):
    report = power.passes(vmq, tiny, *SAVE, "--recover", "ls", "--atomic", "f", states=4)
    assert "second_cuts" not in report and warnings(report) == ["cannot-fail"]


@pytest.mark.full
def test_a_recovery_that_fails_after_one_cut(vmq, tiny):
    report = power.fails(vmq, tiny, *SAVE, "--recover", "cat f", "--atomic", "f", reason="recover-failed")
    assert "first_cut" not in report["failure"] and "No such file" in report["failure"]["output"]


@pytest.mark.full
def test_atomic_files_are_compared_after_the_recovery(vmq, tiny):
    words = [tiny, "--setup", "echo old >f", "--atomic", "f"]
    words += ["--workload", "echo new >next; sync next; mv next redo; sync .; cat redo >f; sync f; rm redo; sync ."]
    power.passes(vmq, *words, "--recover", "[ ! -e redo ] || { cat redo >f; sync f; rm redo; }", states=16)
    report = power.fails(vmq, *words, "--recover", "[ ! -e redo ] || { v=$(cat redo); rm redo; echo $v >f; }")
    assert report["failure"]["first_cut"] and report["failure"]["diagnosis"]["files"][0]["path"] == "f"


@pytest.mark.full
def test_a_recovery_reads_the_promises_and_makes_none(vmq, tiny):
    """What a recorded recovery has seen is there for the one after the second cut to compare."""
    recover = '{ [ ! -e seen ] || cmp seen "$VMQ_ACKED"; } && cp "$VMQ_ACKED" t && sync t && mv t seen && echo done'
    check = 'cmp seen "$VMQ_ACKED" && ! grep done seen && { [ ! -s seen ] || grep data f; }'
    assert power.passes(vmq, tiny, *SAVE, "--recover", recover, "--check", check, states=16)["second_cuts"] > 0


@pytest.mark.full
def test_a_recovery_follows_a_write_error_too(vmq, tiny):
    words = [tiny, *PAY, *CHECK, "--fault", "write-error"]
    assert power.passes(vmq, *words, *CAREFUL, "--fault", "cut", states=16)["second_cuts"] > 0
    report = power.fails(vmq, *words, "--recover", "! test -e log", "--states", 16, reason="recover-failed")
    assert report["failure"]["fault"]["kind"] == "write-error"


@pytest.mark.full
@pytest.mark.parametrize("journal_mode, synchronous", [("delete", "EXTRA"), ("wal", "FULL")])
def test_sqlite_survives_a_cut_of_its_recovery(vmq, journal_mode, synchronous):
    words = [*power.sqlite(vmq, journal_mode, synchronous), "--recover", "sqlite3 test.db 'SELECT count(*) FROM item'"]
    report = power.passes(vmq, power.stacks_image(vmq), *words, states=32)
    assert report["second_cuts"] > 0 and not warnings(report)


@pytest.mark.full
def test_sqlite_fails_if_only_its_recovery_does_not_sync(vmq):
    recover = "sqlite3 test.db 'PRAGMA synchronous = OFF' 'SELECT count(*) FROM item'"
    words = [*power.sqlite(vmq, "wal", "FULL"), "--recover", recover, "--states", 16]
    failure = power.fails(vmq, power.stacks_image(vmq), *words)["failure"]
    assert failure["first_cut"] and failure["diagnosis"]["files"][0]["path"] == "test.db"
