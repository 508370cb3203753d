"""`power-test` on storage that the user's commands make, and on f2fs and exfat."""

import pytest

from support import TOP, power

SAVE = ["--workload", "echo data >f; sync f .; echo saved", "--check", '[ ! -s "$VMQ_ACKED" ] || grep data f']
LOSE = ["--workload", "echo data >f; echo saved", *SAVE[2:], "--states", 2]
BIG = ["--setup", "seq 9000 >f", "--atomic", "f"]
REPLACE = ["--workload", "seq 50000 >t && sync t && mv t f && sync ."]
OVERWRITE = ["--workload", "seq 50000 >f"]


def example(name, disks):
    commands = ["--mkfs", f"storage/{name}.sh make", "--mount", f"storage/{name}.sh open"]
    return ["--put", TOP / "docs/examples/storage", *commands, "--disks", disks]


STACKS = {
    "luks": example("luks", 1),
    "mirror": example("mirror", 2),
    "lvm": example("lvm", 2),
    "mirror-that-syncs": [
        *("--disks", 2, "--size", "64M"),
        *("--mkfs", "mdadm --create /dev/md/m --run -l1 -n2 --bitmap internal $VMQ_DISKS && mkfs.ext4 /dev/md/m"),
        *("--mount", "mdadm --assemble /dev/md/m $VMQ_DISKS && mount /dev/md/m /data"),
    ],
    "partition": [
        *("--mkfs", "printf 'label: gpt\\n,8M\\n,\\n' | sfdisk $VMQ_DISKS && mkfs.ext4 ${VMQ_DISKS}2"),
        *("--mount", "mount ${VMQ_DISKS}2 /data"),
    ],
    "btrfs": ["--disks", 2, "--mkfs", "mkfs.btrfs -d raid1 -m raid1 $VMQ_DISKS"],
    "f2fs": ["--fs", "f2fs"],
    "exfat": ["--fs", "exfat"],
}


@pytest.fixture
def stacks(vmq):
    return power.stacks_image(vmq)


def test_storage_of_the_users_own_is_cut(vmq, tiny):
    words = ["--mkfs", "mkfs.ext4 -q $VMQ_DISKS", "--mount", "mount -o nobarrier $VMQ_DISKS /data"]
    assert power.fails(vmq, tiny, *words, *SAVE, "--states", 2)["failure"]["lost_writes"] >= 1


@pytest.mark.full
def test_the_second_disk_is_cut_too(vmq, tiny):
    words = ["--disks", 2, "--mkfs", "mkfs.ext4 -q ${VMQ_DISKS#* }", "--mount", "mount ${VMQ_DISKS#* } /data"]
    assert power.fails(vmq, tiny, *words, *LOSE)["failure"]["diagnosis"]["files"][0]["path"] == "f"


@pytest.mark.full
@pytest.mark.parametrize("stack", STACKS)
def test_only_a_synced_file_survives(vmq, stacks, stack):
    assert not power.passes(vmq, stacks, *STACKS[stack], *SAVE, states=4)["notes"], "one machine checks them all"
    assert power.fails(vmq, stacks, *STACKS[stack], *LOSE)["failure"]["last_promise"] == "saved"


@pytest.mark.full
def test_a_mirror_hides_the_errors_of_one_disk(vmq, stacks):
    words = ["--workload", "echo data >f && sync f . && echo saved"]
    words += ["--check", 'grep saved "$VMQ_ACKED" && grep data f']
    power.passes(vmq, stacks, *STACKS["mirror"], *words, "--fault", "write-error", states=8)


@pytest.mark.full
def test_a_failure_on_two_disks_is_replayed(vmq, stacks):
    report = power.fails(vmq, stacks, *STACKS["mirror"], *LOSE, "--artifacts", "found")
    for name in "disk.img", "disk2.img":
        with open(vmq.cwd / "found" / name, "rb") as disk:
            assert disk.read(4100)[4096:] == bytes.fromhex("fc4e2ba9"), "md's superblock"
    again = power.fails(vmq, "--replay", "found", "--keep")
    box = vmq.adopt(again["machine"])
    assert again["failure"] == report["failure"]
    assert "[UU]" in vmq.ok("exec", box, "--", "cat", "/proc/mdstat").stdout


@pytest.mark.full
@pytest.mark.parametrize("fs", ["f2fs", "exfat"])
def test_a_full_disk(vmq, stacks, fs):
    words = [stacks, "--fs", fs, "--fault", "full", *BIG]
    assert not power.passes(vmq, *words, *REPLACE, states=3)["warnings"]
    assert power.fails(vmq, *words, *OVERWRITE)["failure"]["fault"]["kind"] == "full"


@pytest.mark.full
def test_a_rename_across_sectors_is_not_atomic_on_exfat(vmq, stacks):
    words = ["--setup", "seq 9000 >f; touch $(seq 100)", "--workload", "seq 5000 >t; sync t; mv t f; sync ."]
    report = power.fails(vmq, stacks, "--fs", "exfat", *words, "--atomic", "f")
    assert report["failure"]["diagnosis"]["files"][0]["path"] == "f"


@pytest.mark.full
@pytest.mark.parametrize("words", [["--mkfs", "mkfs.ext4 -b 1024 $VMQ_DISKS"], ["--mount", "mount $VMQ_DISKS /data"]])
def test_either_command_is_enough(vmq, tiny, words):
    power.passes(vmq, tiny, *words, *SAVE, "--user", "user", states=4)
    power.fails(vmq, tiny, *words, *LOSE)


@pytest.mark.full
@pytest.mark.parametrize(
    "words, code, fragment",
    [
        (["--mkfs", "echo no room; exit 3"], "command-failed", "no room"),
        (["--mkfs", "mdadm --create"], "command-failed", "--package NAME"),
        (["--mkfs", "true"], "mount-failed", "with no --mount"),
        (["--mount", "true"], "mount-failed", "mounted nothing"),
        (["--mount", "mount -t btrfs $VMQ_DISKS /data"], "mount-failed", "--from debian"),
    ],
)
def test_storage_that_cannot_be_made_is_an_error(vmq, tiny, words, code, fragment):
    assert fragment in vmq.fails(code, 2, "power-test", tiny, *words, *SAVE).stderr


@pytest.mark.full
def test_a_state_that_is_silently_left_unmounted_fails(vmq, tiny):
    mount = "mount $VMQ_DISKS /data; [ ! -e /data/busy ] || umount /data"
    words = ["--mount", mount, "--workload", "touch busy; sync .; rm busy", "--check", "ls"]
    power.fails(vmq, tiny, *words, "--states", 8, reason="mount-failed")


@pytest.mark.full
def test_a_checker_that_reads_the_devices_sees_them(vmq, tiny):
    words = "--mkfs", "mkfs.ext4 -q $VMQ_DISKS", "--size", "16M", "--workload", "echo SECRET >f; sync f"
    report = vmq.json("power-test", tiny, *words, "--check", "! grep -q SECRET $VMQ_DISKS", status=2)
    assert report["reason"] == "check-failed"
