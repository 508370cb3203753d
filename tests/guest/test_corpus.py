"""Real programs under `power-test`: each case of docs/examples/corpus gives the result that its table says."""

import fnmatch
import os
import zlib

import pytest

from support import VMQ_BIN, corpus
from support.vmq import Job

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("tiny", "debian")]

# The first case of each image also builds it.
TIMEOUT = 1800


def expected_to(result):
    return [
        pytest.param(case, fs, id=f"{case.name}-on-{fs}")
        for case in corpus.cases()
        for fs, expected in zip(corpus.FILE_SYSTEMS, case.results)
        if expected == result
    ]


def run_script(vmq, script, *words, status):
    env = vmq.environment({"PATH": f"{VMQ_BIN.parent}:{os.environ['PATH']}"})
    job = Job([*words, "--jobs", "1", "--json"], TIMEOUT, corpus.FOLDER / script, env=env, cwd=vmq.cwd)
    try:
        result = job.wait()
    finally:
        job.close()
    vmq.write("report.json", result.out)
    report = result.exits(status).json()
    assert not any("fresh machine" in note for note in report["notes"])
    return report


def run(vmq, case, fs, *options, status):
    """Each case has a seed of its own, so that no result rests on a lucky one."""
    seed = zlib.crc32(f"{case.name} {fs}".encode())
    return run_script(vmq, "run.sh", case.name, "--fs", fs, "--seed", str(seed), *options, status=status)


@pytest.mark.parametrize("case, fs", expected_to("fail"))
def test_an_unsafe_setting_fails_and_the_file_is_named(vmq, case, fs):
    report = run(vmq, case, fs, status=1)
    assert report["reason"] == "check-failed"
    diagnosis = report["diagnosis"]
    assert fnmatch.fnmatch(diagnosis["files"][0]["path"], case.file), diagnosis
    assert diagnosis["calls"] and diagnosis["hint"]


def warnings_of_pass(vmq, scale, case, fs):
    report = run(vmq, case, fs, "--states", scale("40", "400"), status=0)
    assert report["result"] == "pass"
    return {warning["code"] for warning in report["warnings"]} - {"unsynced-directory"}


@pytest.mark.parametrize("case, fs", expected_to("pass"))
def test_a_safe_setting_passes(vmq, scale, case, fs):
    assert warnings_of_pass(vmq, scale, case, fs) == ({"no-promise"} if case.name.endswith("-whole") else set())


@pytest.mark.parametrize("case, fs", expected_to("warn"))
def test_what_the_file_system_forgives_is_warned_of(vmq, scale, case, fs):
    assert warnings_of_pass(vmq, scale, case, fs) == {"unsynced-rename"}


@pytest.mark.parametrize("case", corpus.fault_cases(), ids=lambda case: f"{case.name}-on-{case.fs}")
def test_failing_disks(vmq, case):
    report = run_script(vmq, "faults.sh", case.name, case.fs, status=int("fail" in case.results))
    found = {fault["kind"]: "fail" if fault["failed"] else "pass" for fault in report["faults"] if fault["covered"]}
    assert tuple(found.get(kind, "none") for kind in corpus.FAULTS) == case.results
    for failure in report.get("failures", []):
        assert failure["reason"] == "check-failed" and failure["diagnosis"]["hint"]
