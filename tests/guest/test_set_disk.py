"""`vmq set NAME disk=...` on real guests."""

import contextlib

import pytest

from support import TOP, faults

EXAMPLE = TOP / "docs/examples/failing-disks"
EIO = "Input/output error"
ENODATA = "No data available"
ENOSPC = "No space left on device"


def sh(vmq, box, line):
    return vmq("exec", box, "--", "sh", "-c", line)


def works(vmq, box, device):
    """Whether a write to the device works, and whether a read does."""
    runs = [
        sh(vmq, box, f"dd if=/dev/urandom of={device} bs=4k count=1 oflag=direct"),
        sh(vmq, box, f"dd if={device} of=/dev/null bs=4k count=1 iflag=direct"),
    ]
    error = ENODATA if "nvme" in device else EIO
    assert all(run.status == 0 or error in run.stderr for run in runs), runs
    return tuple(run.status == 0 for run in runs)


def is_full(vmq, box, folder="/work"):
    run = sh(vmq, box, f"head -c 4096 /dev/urandom | dd of='{folder}/probe'; rm '{folder}/probe'")
    assert ENOSPC in run.stderr or "records out" in run.stderr, str(run)
    return ENOSPC in run.stderr


def test_the_root_disk_fills_and_fails(vmq, tiny):
    box = vmq.up(tiny)
    before = sh(vmq, box, "ls -A /").ok().stdout
    assert vmq.json("set", box, "disk=full")["filled"] == ["disk"]
    assert is_full(vmq, box)
    assert vmq.json("set", box, "disk=read-error")["filled"] == []
    assert EIO in sh(vmq, box, "dd if=/dev/vda of=/dev/null bs=4k count=1 iflag=direct").exits(1).stderr
    vmq.ok("set", box, "disk=ok")
    assert sh(vmq, box, "echo a >a && sync a && ls -A /").ok().stdout == before
    vmq.ok("set", box, "disk=write-error")
    assert EIO in sh(vmq, box, "echo b >b && sync b").exits(1).stderr
    assert vmq.machine(box)["state"] == "running"


@pytest.mark.full
def test_the_example_tells_two_seds_apart(vmq, tiny):
    results = vmq.json("test", EXAMPLE, status=1)["scenarios"]
    busybox, gnu = sorted(results, key=lambda result: result["file"])
    assert gnu["result"] == "pass"
    assert (busybox["result"], busybox["reason"]) == ("fail", "command-failed")
    assert "sed -i" in busybox["command"] and "disk=full" in busybox["notes"][0]
    box = vmq.up(tiny)
    sh(vmq, box, "echo colour=red >settings").ok()
    vmq.ok("set", box, "disk=full")
    assert sh(vmq, box, "sed -i s/red/blue/ settings && cat settings").ok().stdout == ""


@pytest.mark.full
@pytest.mark.parametrize(
    "hardware", ["disk-bus = virtio", "disk-bus = ide", "board = q35\ndisk-bus = sata", "disk-bus = nvme"]
)
def test_each_bus(vmq, tiny, hardware):
    box = vmq.up(tiny, "--cold", "--disk", "64M", "--profile", vmq.write("bus.conf", f"[hardware]\n{hardware}\n"))
    device = "/dev/" + sh(vmq, box, "awk '$3 == 65536 { print $4 }' /proc/partitions").ok().stdout.strip()
    for state, expected in [
        ("write-error", (False, True)),
        ("read-error", (True, False)),
        ("full", (False, True)),
        ("ok", (True, True)),
    ]:
        assert vmq.json("set", box, f"disk2={state}")["filled"] == []
        assert works(vmq, box, device) == expected
    sh(vmq, box, f"mkfs.ext4 -q {device} && mount {device} /mnt").ok()
    vmq.ok("set", box, "disk2=full")
    assert is_full(vmq, box, "/mnt") and not is_full(vmq, box)


@pytest.mark.full
def test_faults_last_as_other_conditions_do(vmq, tiny):
    box = vmq.up(tiny, "--disk", "64M")
    vmq.ok("snapshot", box, "sound")
    vmq.ok("set", box, "disk=full", "disk2=write-error")
    vmq.ok("snapshot", box, "failing")
    vmq.ok("restore", box, "sound")
    assert works(vmq, box, "/dev/vdc") == (True, True) and not is_full(vmq, box)
    for steps in [
        [("restore", box, "failing")],
        [("suspend", box), ("wake", box)],
        [("exec", box, "--expect-outcome", "hibernate", "--", "sh", "-c", "echo disk >/sys/power/state"), ("wake", box)],
        [("exec", box, "--expect-outcome", "reboot", "--", "reboot", "-f")],
        [("down", box, "--keep"), ("up", box)],
    ]:
        for step in steps:
            vmq.ok(*step)
        assert works(vmq, box, "/dev/vdc") == (False, True) and is_full(vmq, box), steps

    vmq.ok("suspend", box)
    assert "only a guest that runs" in vmq.fails("machine-suspended", 1, "set", box, "disk=ok").stderr
    assert vmq.json("set", box, "disk2=read-error")["disk"] == "full"
    vmq.ok("wake", box)
    assert works(vmq, box, "/dev/vdc") == (True, False)
    vmq.ok("down", box, "--keep")
    assert "disk=ok" in vmq.fails("machine-not-clean", 1, "image", "seal", box, vmq.name("image")).stderr


@pytest.mark.full
def test_a_disk_that_refused_its_shutdown_is_not_sealed(vmq, tiny):
    box = vmq.up(tiny)
    vmq.ok("set", box, "disk=write-error")
    vmq.ok("down", box, "--keep")
    vmq.fails("machine-not-clean", 1, "image", "seal", box, vmq.name("image"))


@pytest.mark.full
def test_only_the_disks_own_file_systems_are_filled(vmq, tiny):
    box = vmq.up(tiny, "--disk", "64M")
    table = "".join(f"n\np\n{number}\n\n+16M\n" for number in (1, 2, 3)) + "w\n"
    vmq.ok("exec", box, "--stdin", "--", "fdisk", "/dev/vdc", input=table)
    mounts = """set -e; mkdir '/mnt/a 1' /mnt/fat /mnt/hidden
        mkfs.ext4 -q /dev/vdc1; mount /dev/vdc1 '/mnt/a 1'
        mkdosfs /dev/vdc2; mount -t vfat /dev/vdc2 /mnt/fat
        mkfs.ext4 -q /dev/vdc3; mount /dev/vdc3 /mnt/hidden; mount -t tmpfs tmpfs /mnt/hidden"""
    sh(vmq, box, mounts).ok()
    for _ in range(2):
        vmq.ok("set", box, "disk2=full")
        full = [is_full(vmq, box, folder) for folder in ("/mnt/a 1", "/mnt/fat", "/mnt/hidden", "/work")]
        assert full == [True, True, False, False]

    sh(vmq, box, "umount '/mnt/a 1' /mnt/fat").ok()
    assert "mount it" in vmq.fails("guest-io-error", 1, "set", box, "disk2=ok").stderr
    sh(vmq, box, "mount /dev/vdc1 '/mnt/a 1' && mount -t vfat /dev/vdc2 /mnt/fat").ok()
    assert vmq.json("set", box, "disk2=ok")["filled"] == []
    assert sh(vmq, box, "find /mnt -type f").ok().stdout == ""


@pytest.mark.full
def test_a_write_that_failed_is_not_recorded(vmq, tiny):
    box = vmq.up(tiny, "--disk", "64M", "--record-writes")
    write = "yes {} | dd of=/dev/vdc bs=4k count=1 iflag=fullblock oflag=direct"
    sh(vmq, box, write.format("landed")).ok()
    vmq.ok("set", box, "disk2=write-error")
    sh(vmq, box, write.format("refused")).exits(1)
    folder = vmq.home / "machines" / box
    (log,) = (path.read_bytes() for path in folder.glob("disk1*.log"))
    assert b"landed" in log and b"refused" not in log
    # The disk's cache still holds the first write.
    vmq.ok("crash", box, "--power-loss")
    assert b"landed" not in (folder / "disk1.qcow2").read_bytes()


@pytest.mark.full
def test_a_full_host_below_a_failing_disk_is_the_hosts_fault(vmq, private_vmq, tiny):
    small = private_vmq
    small.timeout = vmq.timeout
    with contextlib.closing(faults.SmallDisk(small, "32m")) as disk:
        disk.home.mkdir()
        (disk.home / "images").symlink_to(vmq.home / "images")
        small.ok("up", "box", "--image", tiny, "--cold", "--disk", "64M")
        small.ok("set", "box", "disk2=read-error")
        assert works(small, "box", "/dev/vdc") == (True, False)
        disk.fill(leave=65536)
        write = "dd if=/dev/urandom of=/dev/vdc bs=64k count=32 oflag=direct"
        assert ENOSPC in sh(small, "box", write).fails("host-error", 125).stderr


@pytest.mark.full
def test_a_disk_fails_during_a_sleep_test(vmq, tiny):
    write = "dd if=/dev/zero of=/dev/vdc bs=4k count=1 oflag=direct"
    words = "sleep-test", tiny, "--disk", "64M", "--before", write, "--after", write
    vmq.ok(*words, "--asleep", "disk2=read-error")
    assert EIO in str(vmq(*words, "--asleep", "disk2=write-error").exits(1))
    vmq.fails("unsupported", 2, *words, "--asleep", "disk=full")


@pytest.mark.full
def test_a_guest_with_no_agent(vmq, tiny):
    box = vmq.up(tiny, "--no-agent", "--disk", "64M")
    vmq.ok("expect", box, "/work #")
    assert vmq.json("set", box, "disk2=full")["filled"] == []
    vmq.ok("send", box, "dd if=/dev/zero of=/dev/vdc bs=4k count=1 oflag=direct")
    vmq.ok("expect", box, EIO)
    vmq.ok("set", box, "disk=read-error")
    vmq.ok("crash", box)
    vmq.ok("up", box)
    said = vmq("wait", box, "suspended", "--timeout", "40s").exits(1).stderr
    assert "failed[panicked]" in said and "disk=read-error disk2=full" in said


@pytest.mark.full
def test_debian_boots_from_a_full_disk(vmq, debian):
    box = vmq.up(debian)
    vmq.ok("set", box, "disk=full")
    assert is_full(vmq, box)
    vmq.ok("down", box, "--keep")
    vmq.ok("up", box)
    vmq.ok("set", box, "disk=full")
    assert is_full(vmq, box)
    vmq.ok("set", box, "disk=ok")
    assert not is_full(vmq, box)
