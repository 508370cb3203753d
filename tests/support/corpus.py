"""Reads the tables of cases in docs/examples/corpus."""

from dataclasses import dataclass

from support import TOP

FOLDER = TOP / "docs/examples/corpus"
FILE_SYSTEMS = ("ext4", "xfs", "btrfs")
FAULTS = ("write-error", "flush-error", "full")


@dataclass
class Case:
    """`results` has "pass", "warn", "fail" or "-" for each of FILE_SYSTEMS. `file` is a pattern for the file to blame."""

    name: str
    results: tuple
    file: str


@dataclass
class FaultCase:
    """`results` has "pass", "fail" or "none" for each of FAULTS."""

    name: str
    fs: str
    results: tuple


def _rows(table):
    return [line.split() for line in (FOLDER / table).read_text().splitlines() if not line.startswith("#")]


def cases():
    return [Case(name, (ext4, xfs, btrfs), file) for name, ext4, xfs, btrfs, file, *_ in _rows("cases.txt")]


def fault_cases():
    return [FaultCase(name, fs, (write, flush, full)) for name, fs, write, flush, full, *_ in _rows("faults.txt")]
