"""What vmq offers for a word, and what the Tab key then does in each shell."""

import shlex

import pytest

from support.shells import SHELLS, Shell

ODD_NAMES = ["$(touch ran)", "a`touch ran`", "a b", "a\nb", "*", "-rf"]


@pytest.fixture
def lab(vmq):
    """Completion reads names alone, so empty folders and files can stand for what they name."""
    for folder in "box/snapshots/clean", "web-1/snapshots/other", ".new-half", *ODD_NAMES:
        (vmq.home / "machines" / folder).mkdir(parents=True)
    (vmq.home / "images/names").mkdir(parents=True)
    for name in "stored", "tiny", *ODD_NAMES:
        (vmq.home / "images/names" / name).touch()
    for name in ODD_NAMES:
        (vmq.home / "machines/box/snapshots" / name).mkdir()
    vmq.write("vmq.conf", "[machine server]\n[image app]\n")
    return vmq


def ask(vmq, *words):
    """What the shell is to add, the start of the word that stays, and the candidates."""
    result = vmq.ok("--complete", *words)
    assert result.stderr == ""
    head, *lines = (line.split("\t") for line in result.stdout.splitlines())
    return *head, [word for word, _ in lines]


def offered(vmq, *words):
    return ask(vmq, *words)[2]


def test_every_command_option_and_choice_is_offered(vmq):
    commands = vmq.json("help")["commands"]
    assert offered(vmq, "") == list(dict.fromkeys(command["name"].split()[0] for command in commands))
    choices = {}
    for command in commands:
        name = command["name"].split()
        assert name[-1] in offered(vmq, *name[:-1], name[-1][:2])
        assert offered(vmq, *name, "-") == ["--" + option["name"] for option in command["options"]]
        choices |= {o["value"]: [*name, "--" + o["name"]] for o in command["options"] if (o["value"] or "").islower()}
    assert "s3|s4" in choices
    for value, words in choices.items():
        assert offered(vmq, *words, "") == value.split("|")
    assert not vmq.home.exists()


def test_each_place_gets_its_own_kind_of_name(lab):
    machines, images = "box web-1", "debian tiny stored app"
    expected = {
        "exec ''": machines,
        "--json exec --user root ''": machines,
        "exec box ''": "",
        "up ''": machines + " server",
        "down box ''": machines + " server",
        "down -- ''": machines + " server",
        "sleep-test --on ''": machines,
        "image seal ''": machines,
        "run ''": images,
        "up box --image ''": images,
        "image build new --from=''": images,
        "image build ''": "stored tiny app",
        "image rm ''": "stored tiny",
        "restore box ''": "clean",
        "restore web-1 ''": "other",
        "restore ../machines/box ''": "",
        "restore absent ''": "",
        "set box ac=off lid": "lid=open lid=closed",
        "set box b": "battery=",
        "set box disk2": "disk2=ok disk2=write-error disk2=read-error disk2=full",
        "press box ''": "power sleep",
        "wait box s": "suspended stopped",
        "up --profile busy": "busybox busybox-arm64",
        "iso --answers-for windows-7": "windows-7",
        "up --lan-address ''": "auto none",
        "help image ex": "export",
        "-q image i": "import install",
        "sleep-test --before ''": "",
        "sleep-test --before --": "",
        "sleep-test --before --on t": "tiny",
        "exec box -- --": "",
        "gc --all=": "",
        "gc --nonsense=": "",
        "nonsense ''": "",
        "image nonsense ''": "",
    }
    before = sorted(lab.home.rglob("*"))
    found = {line: sorted(offered(lab, *shlex.split(line))) for line in expected}
    assert found == {line: sorted(words.split()) for line, words in expected.items()}
    assert sorted(lab.home.rglob("*")) == before


def test_only_paths_of_the_host_are_left_to_the_shell(vmq):
    expected = {
        "put box ''": ("files", ""),
        "put box file ''": ("none", ""),
        "get box file ''": ("files", ""),
        "test a.vmq ''": ("files", ""),
        "image export tiny ''": ("folders", ""),
        "up --share=a": ("folders", "--share="),
        "up --profile ./": ("files", ""),
        "up --profile mine": ("files", ""),
        "iso -o ''": ("files", ""),
        "iso --add ''": ("none", ""),
        "iso --add=bin=a": ("files", "--add=bin="),
        "iso '--add=a\nb=c'": ("none", ""),
    }
    assert {line: ask(vmq, *shlex.split(line))[:2] for line in expected} == expected


def test_a_broken_config_or_home_costs_only_its_own_names(vmq):
    vmq.write("vmq.conf", "[nonsense\n")
    vmq.home.touch()
    assert offered(vmq, "run", "") == ["debian", "tiny"]
    assert "up" in offered(vmq)


@pytest.mark.parametrize("name", SHELLS)
def test_the_tab_key(lab, name, tmp_path):
    lab.write("my file.txt", "")
    lab.write("shared/inner", "")
    lab.write("shallow", "")
    (tmp_path / "notes").touch()
    expected = {
        "vmq slee\t": "sleep-test",
        "vmq image ver\t": "image verify",
        "vmq up --root-s\t": "up --root-size",
        "vmq up --net is\t": "up --net isolated",
        "vmq up --net=na\t": "up --net=nat",
        "vmq exec --env A=b:c w\t": "exec --env A=b:c web-1",
        "vmq exec --user 'a b' 'w\t": "exec --user 'a b' web-1",
        "vmq exec --user é w\t": "exec --user é web-1",
        "vmq restore 'box' \t": "restore box clean",
        "vmq up ser\t": "up server",
        "vmq run st\t": "run stored",
        "vmq run --profile mac\t": "run --profile macos",
        "~/bin/vmq exec b\t": "exec box",
        "vmq exec b --json" + "\x02" * len(" --json") + "\t": "exec box --json",
        "vmq put box my\t": "put box 'my file.txt'",
        "vmq put box my\\ f\t": "put box 'my file.txt'",
        "vmq put box ~/no\t": f"put box {tmp_path}/notes",
        "vmq up --put=my\t": "up '--put=my file.txt'",
        "vmq up --share sh\tinner": "up --share shared/inner",
        "vmq iso --add x=shal\t": "iso --add x=shallow",
        "vmq exec my\t": "exec my",
        "vmq exec a\t": "exec a",
        "vmq restore '$(touch ran)' c\t": "restore '$(touch ran)' c",
    }
    shell = Shell(name, lab, tmp_path)
    try:
        found = {keys: shell.type(keys)[1:] for keys in expected}
    finally:
        shell.close()
    assert found == {keys: shlex.split(line) for keys, line in expected.items()}
    assert not (lab.cwd / "ran").exists()
