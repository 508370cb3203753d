"""Runs the files in scenarios/, and holds the reports of scenarios that fail on real guests."""

import json
from pathlib import Path

import pytest

SCENARIOS = sorted(Path(__file__).with_name("scenarios").glob("*.vmq"))
SLOW = {"failed-starts"}


def failure(vmq, lines, *options):
    """The report of a scenario that starts a machine, and then fails."""
    vmq.write("case.vmq", "\n".join(["up box --image tiny", *lines]))
    (report,) = vmq.json("test", "case.vmq", "--artifacts", "out", *options, status=1)["scenarios"]
    assert report["result"] == "fail" and not vmq.processes()
    return report


@pytest.mark.parametrize(
    "path", [pytest.param(path, id=path.stem, marks=[pytest.mark.full] * (path.stem in SLOW)) for path in SCENARIOS]
)
def test_scenario(vmq, tiny, path):
    assert vmq.ok("test", path).stdout.endswith("1 passed, 0 failed\n")


def test_a_panic_is_not_the_failure_that_was_expected(vmq, tiny):
    line = "! exec box -- sh -c 'echo c >/proc/sysrq-trigger'"
    report = failure(vmq, [line], "--collect", "/etc/hostname")
    assert (report["reason"], report["line"], report["command"]) == ("panicked", 2, line)
    assert "guest-panicked" in report["actual"] and "the console of 'box'" in report["detail"]
    assert "Kernel panic" in (vmq.cwd / "out/case/machines/box/serial.log").read_text(errors="replace")
    assert "nothing could be collected" in report["notes"][0]


def test_a_failed_sleep_test_leaves_its_own_evidence_and_what_is_collected(vmq, tiny):
    line = "sleep-test --on box --after 'echo awake | tee trace; exit 3'"
    report = failure(vmq, [line, "exec box -- touch later"], "--collect", "/work")
    assert (report["reason"], report["line"], report["actual"]) == ("command-failed", 2, "the status was 1")
    assert "status 3" in report["detail"]
    (nested,) = vmq.cwd.glob("out/case/files/vmq-artifacts/sleep-test-*")
    assert json.loads((nested / "report.json").read_text())["reason"] == "command-failed"
    collected = vmq.cwd / "out/case/machines/box/collected/work"
    assert {path.name: path.read_text() for path in collected.iterdir()} == {"trace": "awake\n"}
