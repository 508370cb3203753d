"""What `power-test` costs: for each crash state, fault point and boot, to find a failure, and to index a write log."""

import json
import random
import re
import shutil
import statistics
import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .measure import MIB, Bench, Row, Sampler, Word, against, interleave, seconds
from .release import first_release

EXAMPLES = Path(__file__).resolve().parents[2] / "docs/examples/power"
IMAGE = "bench-sqlite"
CHECKER = "/work/power/sqlite-verify.sh"
SECTOR = 512
BLOCK = 4096
WRITES_PER_FLUSH = 8
LOG_DISK = 10 << 30


def _explore(bench: Bench, image: str, *options: Word) -> dict[str, Any]:
    """The seconds of the SQLite example's last step, one state at a time, beside its counts of states."""
    words: list[Word] = [image, "--put", EXAMPLES, "--jobs", 1, "--check", CHECKER, *options]
    words += ["--setup", "/work/power/sqlite-create.sh delete", "--workload", "/work/power/sqlite-insert.sh EXTRA"]
    report = bench.json("power-test", *words)
    return {"seconds": report["steps"][-1]["seconds"], **report["states"]}


def _each(bench: Bench, count: str, *options: Word, image: str = IMAGE) -> Sampler:
    def sample() -> float:
        found = _explore(bench, image, *options)
        return found["seconds"] / found[count]

    return sample


def _build(bench: Bench, name: str, *options: Word) -> str:
    if all(image["name"] != name for image in json.loads(bench("image", "list", "--json"))["images"]):
        bench("image", "build", name, *options)
    return name


def states(bench: Bench) -> Iterator[Row]:
    _build(bench, IMAGE, "--package", "sqlite3")
    old = first_release(bench)
    image = _build(old, f"{IMAGE}-first", "--package", "sqlite3")  # Its power test needs its own agent.
    now, then = interleave(1, _each(bench, "covered"), _each(old, "checked", "--states", 20, image=image))
    yield Row("a `power-test` state of the first release / one covered now", then / now, against(then, now), least=10)
    once = "--writeback", "natural", "--states", 20
    shared, fresh = interleave(1, _each(bench, "checked", *once), _each(bench, "checked", *once, "--isolate"))
    yield Row("a run of its checker / one in a fresh machine", shared / fresh, against(shared, fresh), most=0.33)
    small, large = interleave(3, *(_each(bench, "covered", *once, "--size", size) for size in ("64M", "10G")))
    yield Row("a `power-test` state on 10 GiB / on 64 MiB", large / small, against(large, small), most=1.15)


def _fault_point(bench: Bench, image: list[Word], setup: str, workload: str, check: str) -> tuple[float, float]:
    """The seconds of one point, with its share of the machines that all points need; and of a plain run."""
    words: list[Word] = [*image, "--jobs", 1, "--states", 30, "--setup", setup, "--workload", workload, "--check", check]
    words += [word for fault in ("write-error", "flush-error", "full") for word in ("--fault", fault)]

    def point() -> float:
        report = bench.json("power-test", *words)
        return report["steps"][-1]["seconds"] / sum(fault["tried"] for fault in report["faults"])

    script = f"{setup}; export VMQ_ACKED=/run/acked; ({workload}) >$VMQ_ACKED; {check}"
    run = bench.timed("run", *image, "--", "sh", "-ec", script)
    run()  # It makes its warm state.
    ours, theirs = interleave(3, point, run)
    return ours, theirs


def faults(bench: Bench) -> Iterator[Row]:
    image: list[Word] = [_build(bench, IMAGE, "--package", "sqlite3"), "--put", EXAMPLES]
    scripts = "/work/power/sqlite-create.sh delete", "/work/power/sqlite-insert.sh EXTRA", CHECKER
    point, run = _fault_point(bench, image, *scripts)
    yield Row("a fault point of SQLite / `run` of its workload and checker", point / run, against(point, run), most=1.5)
    save = "echo new >t && sync t && mv t f && sync . && echo saved"
    point, run = _fault_point(bench, ["tiny"], "echo old >f", save, "[ ! -s $VMQ_ACKED ] || grep -q new f")
    yield Row("the same for a rename on `tiny`", point / run, against(point, run), most=1.5)


def _root_state(bench: Bench, writes: list[float], *options: str) -> Sampler:
    """The seconds of a whole state. Those that it took to write each are added to `writes`."""

    def sample() -> float:
        workload = "for i in 1 2; do cp /bin/busybox /new; sync /new; mv /new /old; sync; done"
        argv = [bench.program, "power-test", "tiny", "--root", "--workload", workload, "--check", "true", "--json"]
        argv += ["--jobs", "1", "--states", "3", "--writeback", "natural", "--verbose", *options]
        done = subprocess.run(argv, capture_output=True, text=True, check=True)
        writes.extend(map(float, re.findall(r"the state took ([\d.]+) s to write", done.stderr)))
        report = json.loads(done.stdout)
        return report["steps"][-1]["seconds"] / report["states"]["covered"]

    return sample


def root(bench: Bench) -> Iterator[Row]:
    small: list[float] = []
    large: list[float] = []
    state, run = interleave(3, _root_state(bench, small), bench.timed("run", "tiny", "--cold", "--", "true"))
    yield Row("a `--root` state of `tiny` / `run tiny --cold`", state / run, against(state, run), most=1.2)
    _root_state(bench, large, "--root-size", "100G")()
    more, less = statistics.median(large), statistics.median(small)
    yield Row("writing such a state on a root of 100 GiB / on that of `tiny`", more / less, against(more, less), most=1.25)


def _find_the_empty_file(bench: Bench) -> None:
    commands = "--workload", "echo new >t; mv t f", "--check", "[ ! -e f ] || grep -qx new f"
    done = subprocess.run([bench.program, "power-test", "tiny", *commands], capture_output=True, text=True, check=False)
    if done.returncode != 1 or "f is empty after the cut" not in done.stdout:
        raise RuntimeError(f"the empty file was not found: {done.stdout}{done.stderr}")


def _many_calls(bench: Bench, count: int) -> tuple[float, float]:
    workload = f"for i in $(seq {count}); do echo $i >>f; done"
    return bench.cost("power-test", "tiny", "--workload", workload, "--check", "ls", "--states", 4)


def failures(bench: Bench) -> Iterator[Row]:
    samplers = lambda: seconds(lambda: _find_the_empty_file(bench)), bench.timed("run", "tiny", "--", "true")
    interleave(1, *samplers)  # They make their warm states.
    failing, running = interleave(5, *samplers)
    work = "finding and explaining an unsynced rename / `run tiny -- true`"
    yield Row(work, failing / running, against(failing, running), most=20)
    (less, small), (more, large) = _many_calls(bench, 300), _many_calls(bench, 3000)
    yield Row("recording and planning 3000 writes / 300", more / less, against(more, less), most=11)
    yield Row("their peak memory, likewise", large / small, f"{large:.0f} against {small:.0f} MiB", most=11)


def _header(*words: int) -> bytes:
    return struct.pack("<4Q", *words).ljust(SECTOR, b"\0")


def _make_artifacts(folder: Path, mebibytes: int) -> Path:
    """Blocks written all over a disk. The record is not of this log, so a replay ends once it has indexed it."""
    (folder / "replay").mkdir(parents=True)
    record = {"format": 1, "image": IMAGE, "options": {"check": ["true"], "size": [f"{LOG_DISK // MIB}M"]}}
    (folder / "replay/replay.json").write_text(json.dumps(record))
    chance = random.Random(1)
    with open(folder / "replay/writes.log", "wb") as log:
        log.write(_header(0x6A736677736872, 1, 0, SECTOR))
        while log.tell() < mebibytes * MIB:
            for _ in range(WRITES_PER_FLUSH):
                sector = chance.randrange(LOG_DISK // BLOCK) * (BLOCK // SECTOR)
                log.write(_header(sector, BLOCK // SECTOR, 0, 0) + chance.randbytes(BLOCK))
            log.write(_header(0, 0, 1, 0))
    return folder


def _index(bench: Bench, folder: Path) -> None:
    argv = ["/usr/bin/time", "-q", "-f", "%M", "-o", folder / "peak", bench.program, "power-test", "--replay", folder]
    said = subprocess.run(argv, capture_output=True, text=True, check=False).stderr
    if "has changed since it was recorded" not in said:
        raise RuntimeError(f"the log was not indexed: {said}")


def indexing(bench: Bench) -> Iterator[Row]:
    folder = bench.scratch / "logs"
    short, long = _make_artifacts(folder / "short", 100), _make_artifacts(folder / "long", 1000)
    less, more = interleave(
        7, lambda: seconds(lambda: _index(bench, short)), lambda: seconds(lambda: _index(bench, long))
    )
    peak = int((long / "peak").read_text()) / 1024
    shutil.rmtree(folder)
    yield Row("indexing a write log of 1000 MiB / of 100 MiB", more / less, against(more, less), most=11)
    yield Row("its peak memory / the log's size", peak / 1000, f"{peak:.0f} MiB", most=0.1)
