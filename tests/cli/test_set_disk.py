"""`vmq set NAME disk=...`: what it refuses, what it tells QEMU, and how the errors that follow are judged."""

import pytest

from support.fake import REPLY, event

SWAP = "blockdev-add", "qom-set", "blockdev-del"


def listing(*nodes):
    return ["reply", [{"qdev": f"/device[{at}]", "inserted": {"node-name": node}} for at, node in enumerate(nodes)]]


def swaps(fake):
    return [pair for pair in zip(fake.logged("command"), fake.logged("arguments")) if pair[0] in SWAP]


@pytest.fixture
def box(fake):
    fake.on("query-block", listing("disk10", "disk1", "disk2"))
    for command in SWAP:
        fake.on(command, REPLY)
    return fake.up("box", "--disk", "1M", "--disk", "1M")


@pytest.mark.parametrize(
    "word, code", [("disk=broken", "bad-value"), ("disk1=ok", "usage"), ("disk18=ok", "usage"), ("swap=ok", "usage")]
)
def test_bad_words_are_refused(vmq, word, code):
    vmq.fails(code, 2, "set", "box", word)


def test_only_the_machines_own_disks_have_keys(vmq, box):
    assert {key: box[key] for key in box if key.startswith("disk")} == {"disk": None, "disk2": "ok", "disk3": "ok"}
    for word, missing in ("disk=full", "no root disk"), ("disk4=ok", "no disk4"), ("disk17=ok", "no disk17"):
        assert missing in vmq.fails("unsupported", 1, "set", "box", word).stderr


def test_a_fault_is_a_node_above_the_disk(vmq, fake, box):
    assert vmq.json("set", "box", " Disk2 = Full")["disk2"] == "full"
    assert "running (disk2=full)" in vmq.ok("status").stdout
    (_, node), (_, device) = swaps(fake)
    assert node["image"] == "disk1" and {rule["errno"] for rule in node["inject-error"]} == {5}
    assert device == {"path": "/device[1]", "property": "drive", "value": node["node-name"]}

    fake.act("box", ["script", "query-block", listing(node["node-name"], "disk2")])
    vmq.ok("set", "box", "disk2=ok")
    assert swaps(fake)[2:] == [
        ("qom-set", {"path": "/device[0]", "property": "drive", "value": "disk1"}),
        ("blockdev-del", {"node-name": node["node-name"]}),
    ]


def test_each_new_qemu_gets_the_fault_before_it_runs(vmq, fake, box):
    vmq.ok("crash", "box")
    assert vmq.json("set", "box", "disk3=read-error")["state"] == "stopped"
    before = len(fake.logged("command"))
    vmq.ok("up", "box")
    commands = fake.logged("command")[before:]
    assert commands.index("qom-set") < commands.index("cont")


def test_a_fault_that_qemu_refuses_is_not_shown(vmq, fake, box):
    fake.act("box", ["script", "blockdev-add", ["refuse", "Driver 'blkdebug' is not whitelisted"]])
    assert "blkdebug" in vmq.fails("qmp-failed", 1, "set", "box", "disk2=write-error").stderr
    assert vmq.machine("box")["disk2"] == "ok"


def test_injected_errors_are_logged_once_and_a_full_host_is_still_the_hosts_fault(vmq, fake, box):
    vmq.ok("set", "box", "disk2=read-error")
    node = {"node-name": "disk1-set-read-error"}
    fake.act("box", ["repeat", 2000, event("BLOCK_IO_ERROR", action="report", **node)])
    events = vmq.ok("events", "box").stdout
    assert events.count("BLOCK_IO_ERROR") == 1 and "VMQ_OMITTED" not in events
    assert vmq.machine("box")["outcome"] is None

    fake.act("box", event("BLOCK_IO_ERROR", action="stop", reason="No space left on device", **node), event("STOP"))
    assert "disk2" not in vmq.fails("host-error", 2, "wait", "box", "ready").stderr


def test_a_guest_that_dies_has_the_fault_named(vmq, fake, box):
    vmq.ok("set", "box", "disk3=write-error")
    fake.act("box", event("GUEST_PANICKED"))
    said = vmq("wait", "box", "ready").exits(1).stderr
    assert "failed[panicked]" in said and "disk3=write-error" in said
