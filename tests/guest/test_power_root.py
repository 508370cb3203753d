"""`power-test --root`: a machine's own disks are cut, and each state is booted. Every boot is a cold one."""

import os
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from support import TOP, VMQ_BIN
from support.processes import wait_until

EXAMPLES = TOP / "docs/examples/updates"
ONCE = ("--writeback", "natural")
LONG = 1800
# The agent never starts, and nothing ends the boot.
HANG = "cp /etc/inittab /run; echo >/etc/inittab; sync; cat /run/inittab >/etc/inittab; sync"


def run(vmq, image, *words, states, status):
    return vmq.json("power-test", image, "--root", "--jobs", 1, "--states", states, *words, status=status, timeout=LONG)


def passes(vmq, image, *words, states):
    report = run(vmq, image, *words, states=states, status=0)
    assert report["result"] == "pass" and report["states"]["covered"] == states
    return report


def fails(vmq, image, *words, states, reason):
    report = run(vmq, image, *words, "--artifacts", "found", states=states, status=1)
    assert (report["reason"], report["failure"]["reason"]) == (reason, reason)
    return report


def blamed(report):
    return report["diagnosis"]["files"][0]["path"]


def test_a_state_whose_kernel_panics_is_a_failed_boot(vmq, tiny):
    workload = "rm /usr/sbin/init; sync; ln -s /usr/bin/busybox /usr/sbin/init; sync"
    report = fails(vmq, tiny, *ONCE, "--workload", workload, states=1, reason="boot-failed")
    assert "its kernel panicked" in report["message"] and "has no /sbin/init" in report["detail"]
    assert blamed(report) == "/usr/sbin/init" and "had been removed" in report["detail"]


@pytest.mark.full
def test_a_larger_root_is_grown_once_and_not_in_each_state(vmq, tiny):
    words = "--root-size", "100G", "--workload", "echo a >/a; sync", "--check", "df -h / | grep ' 9[0-9][.0-9]*G '"
    passes(vmq, tiny, *ONCE, *words, "--artifacts", "found", states=1)
    assert (vmq.cwd / "found/replay/writes.log").stat().st_size < 4 << 20
    assert vmq.json("power-test", "--replay", "found")["result"] == "pass"
    assert vmq.json("power-test", "--replay", "found", "--root-size", "50G", status=2)["reason"] == "checksum-mismatch"


@pytest.mark.full
def test_disks_that_cannot_be_recorded_are_refused(vmq, tiny):
    words = "power-test", tiny, "--root", "--workload", "true"
    profile = (TOP / "data/profiles/busybox.conf").read_text().replace("disk-bus = virtio", "disk-bus = nvme")
    vmq.fails("writes-not-recorded", 2, *words, "--profile", vmq.write("nvme.conf", profile))


@pytest.mark.full
def test_a_boot_that_hangs_fails_and_the_hosts_trouble_does_not(vmq, tiny):
    report = fails(vmq, tiny, *ONCE, "--workload", HANG, "--check-timeout", "10s", states=1, reason="boot-failed")
    assert "did not reach its agent" in report["message"] and blamed(report) == "/etc/inittab"
    replay = "power-test", "--replay", "found", "--check-timeout", "200s"
    assert vmq.json(*replay, "--timeout", "5s", status=2)["reason"] == "unfinished"

    def running_qemu():
        machines = [machine for machine in vmq.json("status")["machines"] if machine["state"] == "running"]
        return next((machine["pid"] for machine in machines if machine["pid"] in vmq.processes()), None)

    job = vmq.start(*replay, "--json")
    os.kill(wait_until(running_qemu), signal.SIGKILL)
    assert job.wait().exits(2).json()["reason"] != "boot-failed"


@pytest.mark.full
def test_a_damaged_file_of_put_is_not_mended_even_in_a_replay(vmq, tiny):
    vmq.write("note", "old\n")
    words = "--put", "note", "--user", "user", "--atomic", "/work/note"
    workload = "exec 3>note; sync; id -un >&3; sync"
    report = fails(vmq, tiny, *ONCE, *words, "--workload", workload, states=2, reason="check-failed")
    assert blamed(report) == "/work/note"
    again = vmq.json("power-test", "--replay", "found", "--keep", status=1)
    kept = vmq.adopt(again["machine"])
    assert again["reason"] == "check-failed"
    assert vmq.ok("exec", kept, "--", "stat", "-c", "%U %s", "/work/note").stdout == "user 0\n"


@pytest.mark.full
def test_the_shutdown_and_the_next_boot_are_cut(vmq, tiny):
    """The checker refuses all but the last stage, so that the report has what it found in each state."""
    setup = """: >/stage
        sed -i '2i echo shutdown >>/stage; sync' /etc/vmq/stop
        echo 'cp /stage /run; if grep -q shutdown /stage; then
            echo boot >>/stage; sync; echo end >>/stage; sync; fi' >>/etc/vmq/start"""
    check = 'echo "$(cat $VMQ_ACKED)/$(tail -n 1 /run/stage)"; grep -q end /run/stage'
    words = "--setup", setup, "--workload", "echo promised; reboot", "--check", check, "--keep-going"
    report = fails(vmq, tiny, *ONCE, *words, states=8, reason="check-failed")
    found = {failure["output"].strip() for failure in report["failures"]}
    assert found >= {"promised/", "promised/shutdown", "promised/boot"}


@pytest.mark.full
@pytest.mark.parametrize("syncs_both", [True, False])
def test_two_disks_are_cut_at_one_moment_and_flushed_apart(vmq, tiny, syncs_both):
    """A counter goes to the extra disk, and then to the root."""
    flag = "conv=fsync" if syncs_both else "oflag=direct"
    setup = "printf '%-512s' 0 | tee /count >/dev/vdc"
    workload = f"""for n in 1 2; do printf '%-512s' $n >/run/n
        dd if=/run/n of=/dev/vdc {flag}; dd if=/run/n of=/count conv=notrunc,fsync; done"""
    check = "ahead=$(($(head -c 512 /dev/vdc) - $(cat /count))); echo $ahead; [ $ahead = 0 ] || [ $ahead = 1 ]"
    words = *ONCE, "--disk", "1M", "--setup", setup, "--workload", workload + "; sync", "--check", check
    if syncs_both:
        passes(vmq, tiny, *words, states=4)
    else:
        assert int(fails(vmq, tiny, *words, states=6, reason="check-failed")["failure"]["output"]) < 0


@pytest.mark.full
def test_a_recovery_is_cut_again(vmq, tiny):
    recover = "[ ! -e /todo ] || { rm /usr/sbin/init; sync; ln -s /usr/bin/busybox /usr/sbin/init; rm /todo; sync; }"
    words = *ONCE, "--workload", ": >/todo; sync", "--recover", recover
    report = fails(vmq, tiny, *words, states=3, reason="boot-failed")
    assert report["failure"]["first_cut"] and blamed(report) == "/usr/sbin/init"
    assert vmq.json("power-test", "--replay", "found", status=1)["reason"] == "boot-failed"


@pytest.mark.full
@pytest.mark.parametrize("fault", ["write-error", "full"])
def test_a_fault_of_the_root_disk_shows_an_error_that_is_ignored(vmq, tiny, fault):
    words = "--fault", fault, "--check", "[ ! -s $VMQ_ACKED ] || seq 9000 | cmp - /new"
    workload = "seq 9000 | dd of=/new bs=64k iflag=fullblock conv=fsync; echo saved"
    fails(vmq, tiny, *words, "--workload", workload, states=3, reason="check-failed")


@pytest.mark.full
def test_a_fault_strikes_data_that_was_not_synced_and_a_replay_gives_the_boot_its_time(vmq, tiny):
    words = "--fault", "write-error", "--setup", "echo old >/f", "--check", "grep new /f", "--check-timeout", "3s"
    fails(vmq, tiny, *words, "--workload", "echo new | dd of=/f conv=notrunc", states=1, reason="check-failed")
    assert vmq.json("power-test", "--replay", "found", status=1)["reason"] == "check-failed"


@pytest.mark.full
def test_a_full_disk_that_breaks_the_shell_is_a_failed_boot_and_no_hang(vmq, tiny):
    words = "--fault", "full", "--program", "/usr/bin/install", "--setup", "cp /usr/bin/busybox new"
    report = fails(vmq, tiny, *words, "--workload", "./install new /usr/bin/busybox", states=2, reason="boot-failed")
    assert report["failure"]["fault"]["status"] == 1 and "rename it over" in report["diagnosis"]["hint"]


@pytest.mark.full
def test_a_full_disk_is_that_of_the_call(vmq, tiny):
    words = "--disk", "16M", "--fault", "full", "--setup", "mkfs.ext4 -q /dev/vdc; mount /dev/vdc /mnt"
    words += "--workload", "seq 9000 | dd of=/mnt/f bs=64k iflag=fullblock; echo saved"
    words += "--check", "mount /dev/vdc /mnt; [ ! -s $VMQ_ACKED ] || seq 9000 | cmp - /mnt/f"
    assert blamed(fails(vmq, tiny, *words, states=1, reason="check-failed")) == "/mnt/f"


@pytest.mark.full
def test_a_disk_that_goes_on_failing_works_again_for_the_reboot(vmq, tiny):
    """The workload makes one write, so the two points are that it fails once, and that all do from then on."""
    workload = "seq 9000 | dd of=/new bs=64k iflag=fullblock conv=notrunc,fsync && echo saved; reboot -n"
    words = "--fault", "write-error", "--check", "[ ! -s $VMQ_ACKED ] || seq 9000 | cmp - /new"
    setup = "seq 9000 | tr 1 2 >/new"
    passes(vmq, tiny, *words, "--setup", setup, "--workload", workload, states=2)


def another_build(library):
    """The same shared object, with all but its headers a page further on in the file."""
    head = bytearray(library[:4096])
    (start,), (size, count) = struct.unpack_from("<Q", head, 32), struct.unpack_from("<HH", head, 54)
    for place in 40, *range(start + 8, start + size * count, size):
        struct.pack_into("<Q", head, place, struct.unpack_from("<Q", head, place)[0] + len(head))
    return bytes(head) + library


@pytest.mark.full
@pytest.mark.parametrize("way", ["cp", "cat", "dd"])
def test_a_library_of_init_that_is_overwritten_in_place_stops_the_boot(vmq, debian, way):
    words = "--put", EXAMPLES / "update-library.sh", "--workload", f"./update-library.sh {way}"
    if way == "dd":
        old = vmq.ok("run", debian, "--", "sh", "-c", "cat /usr/lib/*/libkmod.so.2").out
        words = *words[:3], f"{words[3]} new.so", "--put", vmq.write("new.so", another_build(old))
    report = fails(vmq, debian, *words, states=6, reason="boot-failed")
    assert "libkmod.so.2" in blamed(report) and "Attempted to kill init" in report["detail"]
    assert way == "dd" or "error while loading shared libraries" in report["detail"]


@pytest.mark.full
def test_a_library_that_is_renamed_into_place_boots_and_so_does_a_reboot_of_systemd(vmq, debian):
    words = "--put", EXAMPLES / "update-library.sh", "--workload", "./update-library.sh rename && reboot"
    report = passes(vmq, debian, *words, states=4)
    assert not report.get("warnings")
    assert any("rebooted the machine, after 1 promise" in step["evidence"] for step in report["steps"])


def upgrade(recover):
    steps = "--setup", "./package.sh setup", "--workload", "./package.sh upgrade", "--check", "./package.sh check"
    return "--put", EXAMPLES / "package.sh", *steps, "--recover", recover


@pytest.mark.full
def test_dpkg_configure_does_not_finish_an_unpacking(vmq, debian):
    report = fails(vmq, debian, *ONCE, *upgrade("dpkg --configure -a"), states=9, reason="check-failed")
    assert "reinstreq" in report["failure"]["output"]


@pytest.mark.full
def test_dpkg_recovers_if_the_package_is_installed_again(vmq, debian):
    report = passes(vmq, debian, *ONCE, *upgrade("dpkg --configure -a && dpkg -i sample-2.deb"), states=3)
    assert report["second_cuts"] > 0


@pytest.fixture
def slots(vmq, tiny, debian):
    """The image of the A/B example. Its update is in the working folder."""
    env = vmq.environment({"PATH": f"{Path(VMQ_BIN).parent}:{os.environ['PATH']}"})
    subprocess.run([EXAMPLES / "ab/make-disk.sh"], cwd=vmq.cwd, env=env, check=True)
    name = vmq.name("ab")
    vmq.ok("image", "import", name, "disk.raw", "--profile", "busybox", "--firmware", "uefi")
    yield name
    vmq.ok("image", "rm", name, "--force")


def update(order):
    files = "--put", "update.gz", "--put", EXAMPLES / "ab/update.sh"
    return *ONCE, *files, "--workload", f"./update.sh {order}", "--check", "./update.sh check"


@pytest.mark.full
def test_a_switch_to_a_slot_that_is_not_written_yet_stops_the_boot(vmq, slots):
    report = fails(vmq, slots, *update("unsafe"), states=4, reason="boot-failed")
    assert "/dev/vda3" in report["detail"] and "LoaderEntryDefault" in report["detail"]


@pytest.mark.full
def test_a_switch_after_the_slot_is_synced_boots(vmq, slots):
    """Only a variable leads to the new slot, and the checker wants that slot once it is promised."""
    assert passes(vmq, slots, *update("safe"), states=6)["promises"] == 1
