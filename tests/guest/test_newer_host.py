"""Debian 13 as the host: its compiler and GLib, its QEMU 10, and what was stored under the system's older QEMU."""

import subprocess

import pytest

from support import BUILD, TOP

pytestmark = pytest.mark.full

PROFILES = sorted(path.stem for path in (TOP / "data/profiles").glob("*.conf") if "arm64" not in path.stem)


@pytest.fixture(scope="module")
def debian_13():
    folder = BUILD / "debian-13"
    subprocess.run([TOP / "tests/support/unpack-debian-13", folder], check=True)
    return folder


@pytest.fixture
def newer(debian_13):
    return {"env": {"VMQ_QEMU": debian_13 / "qemu"}}


OLDER = {"env": {"VMQ_QEMU": None}}


def test_the_build_has_no_warning(debian_13, tmp_path):
    def inside(*command):
        done = subprocess.run([debian_13 / "inside", tmp_path, *command], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-4000:] + done.stderr
        return done.stdout + done.stderr

    assert inside("pkgconf", "--modversion", "glib-2.0").startswith("2.84")
    said = inside("meson", "setup", "--fatal-meson-warnings", "-Dwerror=true", ".", "/src")
    said += inside("ninja", "vmq")
    assert "warning:" not in said
    assert inside("./vmq", "--version").startswith("vmq ")


@pytest.mark.parametrize("profile", PROFILES)
def test_qemu_10_finds_nothing_deprecated_in_a_profile(vmq, newer, profile):
    box = vmq.name()
    cd = vmq.write("files/note", "text").parent
    options = "--no-agent", "--disk", "64M", "--iso", cd, "--memory", "256M", "--net", "isolated", "--forward", "1"
    key = ("--applesmc-key", "x" * 64) if profile == "macos" else ()
    vmq.ok("up", box, "--profile", profile, *options, "--lan", vmq.name("lan"), *key, **newer)
    assert vmq.machine(box)["state"] == "running"
    assert "-10.0" in (vmq.home / "machines" / box / "machine.json").read_text()
    assert "deprecat" not in (vmq.home / "machines" / box / "qemu.log").read_text()


@pytest.mark.parametrize("image", ["tiny", "debian"])
def test_what_the_older_qemu_stored_starts_under_qemu_10(vmq, newer, image):
    box, sealed = vmq.name(), vmq.name("sealed")
    vmq.ok("up", box, "--image", vmq.image(image), "--disk", "8M", **OLDER)
    vmq.ok("exec", box, "--", "sh", "-c", "echo ram >/run/note; echo disk >/etc/note")
    vmq.ok("snapshot", box, "then", **OLDER)
    vmq.ok("down", box, "--keep")
    vmq.ok("image", "seal", box, sealed, **OLDER)
    try:
        vmq.ok("up", box, **newer)
        assert vmq.ok("exec", box, "--", "cat", "/etc/note").stdout == "disk\n"
        vmq.ok("restore", box, "then", **newer)
        (qemu,) = (line for line in vmq.processes().values() if "qemu-system" in line)
        assert "debian-13" in qemu and "pc-i440fx-7.2" in qemu
        assert vmq.ok("exec", box, "--", "cat", "/run/note", "/etc/note").stdout == "ram\ndisk\n"
        vmq.ok("snapshot", box, "now", **newer)
        vmq.ok("restore", box, "now", **newer)
        assert "deprecat" not in (vmq.home / "machines" / box / "qemu.log").read_text()
        vmq.ok("sleep-test", "--on", box, **newer)
        assert vmq.ok("run", sealed, "--cold", "--", "cat", "/etc/note", **newer).stdout == "disk\n"
    finally:
        vmq.ok("down", box, "--force")
        vmq.ok("image", "rm", "--force", sealed)


def test_qemu_10_takes_its_disks_from_the_supervisor(vmq, tiny, newer):
    retry = "--fault", "write-error", "--workload", "echo a >f; sync f || sync f; echo saved", "--atomic", "f"
    assert vmq.json("power-test", tiny, *retry, status=1, **newer)["diagnosis"]["calls"][0]["fate"] == "failed"
    update = "--root", "--workload", "rm /usr/sbin/init; sync; ln -s /usr/bin/busybox /usr/sbin/init"
    report = vmq.json("power-test", tiny, *update, "--states", 1, "--writeback", "natural", status=1, **newer)
    assert report["reason"] == "boot-failed"
