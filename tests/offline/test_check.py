"""Reading policy files: lanai check."""

import random
import re

import pytest
from support import ROOT, job, lanai, shared, simulate

CLUSTER = "NodeName=n[1-12] CPUs=4\nNodeName=gpu[1-2] CPUs=4 Features=gpu\nPartitionName=batch Nodes=ALL Default=YES\n"
EXAMPLES = sorted((ROOT / "examples").glob("*.cfg"))


def check(folder, text, *options, status=0, name="maui.cfg"):
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    done = lanai("check", *options, folder / name, status=status)
    return done.stdout if "--print" in options else (done.stdout + done.stderr).replace(f"{folder}/", "")


def settings(folder, text, name="maui.cfg"):
    return [re.sub(r"\s*#.*", "", line) for line in check(folder, text, "--print", name=name).splitlines()
            if line.strip() and not line.startswith("#")]


def test_every_mistake_is_found_in_one_run(tmp_path):
    mistakes = [("BACKFILPOLICY FIRSTFIT", "BACKFILLPOLICY"), ("BACKFILLPOLICY BESTFITT", "BESTFIT"),
                ("USERCFG[bob] MAXJBO=3", "MAXJOB"), ("DEFERTIME 10:00", "10:00:00 for hours or 00:10:00"),
                ("FSDECAY 0,5", "0.5"), ("NODECFG[n[1-3] PARTITION=a", "]"), ("USRCFG[bob] MAXJOB=1", "USERCFG"),
                ("SRCFG[a] DAYS=MON,TUS HOSTLIST=n1", "TUE"), ("RESERVATIONDEPTH many", "ALL")]
    found = check(tmp_path, "".join(f"{line}\nQUEUETIMEWEIGHT 1\n" for line, _ in mistakes), status=1)
    for index, (_, suggestion) in enumerate(mistakes):
        assert re.search(rf"^maui.cfg:{2 * index + 1}: error: .*{re.escape(suggestion)}", found, re.MULTILINE)


def test_an_unknown_name_is_a_warning_and_strict_fails_on_it(tmp_path):
    assert "maui.cfg:1: warning: COFFEE" in check(tmp_path, "COFFEE black\n")
    check(tmp_path, "COFFEE black\n", "--strict", status=1)
    assert re.search("maui.cfg:1: note: LOGLEVEL has no effect here: .*log",
                     check(tmp_path, "LOGLEVEL 3\n", "--strict"))


@pytest.mark.parametrize("line, finding", [
    ("FSPOLICY PSDEDICATED", "note: .*Maui leaves fairshare off"),
    ("QOSCFG[a] FLAGS=IGNUSER", "note: FLAGS differs from Maui"),
    ("QOSCFG[a] FLAGS=PREEMPTEE", "warning: Maui ignored this QFLAGS.*PREEMPTION ON"),
    ("CLASSCFG[a] QFLAGS=PREEMPTOR", "warning: Maui ignored this JOBFLAGS.*PREEMPTION ON"),
    ("SRCFG[a] HOSTLIST=^compute-1-[0-13]", "warning: .*brackets list single digits"),
    ("CLASSCFG[a] MAXPROC[USER:user1]=192", "note: .*does not enforce"),
    ("FSWEIGHT 100\nFSPOLICY DEDICATEDPS", "warning: FSWEIGHT adds nothing"),
    ("RESDEPTH 3", "no effect here: .*RESERVATIONDEPTH"),
    ("NODEAVAILABILITYPOLICY DEDICATED:PROCS", "note: .*for every resource"),
    ("USERCFG[a] MAXNODES=40,40", "note: MAXNODES differs"),
    ("ENFORCERESOURCELIMITS ON", "no effect here: Slurm enforces"),
    ("CPUWEIGHT 1000", "note: CPUWEIGHT differs")])
def test_lines_that_maui_misreads_are_pointed_out(tmp_path, line, finding):
    assert re.search(f"maui.cfg:1: .*{finding}", check(tmp_path, line + "\n"))


def test_real_sites_files_load_and_print_the_same_policy_twice(tmp_path):
    files = sorted(shared("data/configs").glob("*.cfg"))
    assert files
    for path in files:
        once = settings(tmp_path, path.read_bytes())
        assert settings(tmp_path, "\n".join(once)) == once, path.name


def lower_keywords(text):
    return re.sub(r"^[A-Z]+|[A-Z.]+(?=(\[\w+\])?=)", lambda word: word[0].lower(), text, flags=re.MULTILINE)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
@pytest.mark.parametrize("saved", [
    lambda text: text.replace("\n", "\r\n"), lambda text: "\ufeff" + text, lambda text: re.sub(" +", "\t", text),
    lambda text: text.replace("\n", "  \n\n  "), lambda text: text.replace("=", " = "), lambda text: text.rstrip(),
    lambda text: re.sub(r"(?<=\]) (?=[A-Z]+=)", " \\\\\n    ", text), lower_keywords,
    lambda text: b"# Ren\xe9e\n" + text.encode()],
    ids=["crlf", "bom", "tabs", "blanks", "spaced", "unended", "continued", "case", "latin-1"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, example, saved):
    text = re.sub(r" *#.*", "", example.read_text())
    assert settings(tmp_path, saved(text)) == settings(tmp_path, text) != []


def test_includes_take_globs_and_report_their_own_lines(tmp_path):
    (tmp_path / "users.d").mkdir()
    (tmp_path / "users.d" / "a.cfg").write_text("USERCFG[ann] MAXJOB=1\n")
    (tmp_path / "users.d" / "b.cfg").write_text("\nUSERCFG[bob] MAXJOB=2\n")
    assert settings(tmp_path, "#INCLUDE users.d/*.cfg")[-2:] == ["USERCFG[ann] MAXJOB=1", "USERCFG[bob] MAXJOB=2"]
    (tmp_path / "users.d" / "b.cfg").write_text("\nUSERCFG[bob] MAXJOB=two\n#INCLUDE ../maui.cfg\n")
    assert "users.d/b.cfg:2: error" in check(tmp_path, "#INCLUDE users.d/*.cfg", status=1)


def test_later_lines_win_and_names_beat_patterns(tmp_path):
    policy = "USERCFG[ann] MAXJOB=1\nUSERCFG[a*,bob] MAXJOB=4\nUSERCFG[b*] MAXJOB=2\nUSERCFG[DEFAULT] MAXJOB=3"
    users = ["ann", "bob", "cy", "al"]
    result = simulate(tmp_path, policy, [job(user=user) for user in users for _ in range(5)], "NodeName=n1 CPUs=99")
    assert [sum(result.starts[5 * index + n] == 0 for n in range(1, 6)) for index in range(4)] == [1, 2, 3, 4]


def test_patterns_are_checked_against_the_cluster(tmp_path):
    (tmp_path / "slurm.conf").write_text(CLUSTER)
    cluster = ["--cluster", tmp_path / "slurm.conf"]
    assert "maui.cfg:1: warning" in check(tmp_path, "NODECFG[m[1-4]] PARTITION=a", *cluster)
    assert "maui.cfg:1: error" in check(tmp_path, "SRCFG[a] HOSTLIST=gpu", *cluster, status=1)
    assert lanai("nodes", *cluster, "n1,n1[1-2],feature:gpu,!gpu2").stdout.split()[0] == "n[1,11-12],gpu1"


def test_init_writes_a_file_that_passes_and_changes_nothing(tmp_path):
    (tmp_path / "slurm.conf").write_text(CLUSTER)
    text = lanai("init", "--cluster", tmp_path / "slurm.conf").stdout
    assert "#CLASSCFG[batch]" in text
    assert settings(tmp_path, text, "lanai.cfg") == settings(tmp_path, "BACKFILLPOLICY FIRSTFIT", "lanai.cfg")


def test_control_characters_never_reach_the_terminal(tmp_path):
    assert "\x1b" not in check(tmp_path, "FSDEPTH \x1b[2J\n", status=1)


def test_damaged_files_get_an_answer_and_no_crash(tmp_path):
    dice = random.Random(1)
    whole = b"".join(path.read_bytes() for path in EXAMPLES)
    for _ in range(150):
        text = bytearray(whole)
        for _ in range(dice.randint(1, 40)):
            at = dice.randrange(len(text))
            text[at:at + dice.randint(0, 9)] = dice.choice([b"", b"[", b"]", b"=", b'"', b"\\\n", b",", b"\xff", b"-",
                                                            b"9" * 30])
        (tmp_path / "maui.cfg").write_bytes(text)
        done = lanai("check", tmp_path / "maui.cfg", status=None)
        assert done.returncode == (": error: " in done.stdout + done.stderr)


@pytest.mark.parametrize("line", ["LOGLEVEL DEBUG", "LOGFILEMAXSIZE 10M", "RMCFG[base] TIMEOUT=10:00",
                                  "RESOURCELIMITPOLICY MEM:ALWAYS:CANCLE"])
def test_a_bad_value_that_only_lanaid_reads_does_not_stop_slurm(tmp_path, line):
    assert "maui.cfg:1: warning: " in check(tmp_path, line + "\n")


def test_it_says_when_it_has_not_seen_the_cluster():
    policy, cluster = ROOT / "examples" / "university.cfg", ROOT / "examples" / "slurm.conf"
    assert "are not checked; --cluster" in lanai("check", policy).stdout
    assert "are not checked" not in lanai("check", "--cluster", cluster, policy).stdout
