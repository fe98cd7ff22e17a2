"""Odd input that once misled a reader, and the samples of released formats."""

import json
import os
import socket
import subprocess

import pytest
from support import DATA, lanai, replay
from test_torque_replies import REPLAY, lanaid, recorded, until  # noqa: F401

SCENE = DATA / "state" / "report-1-scene.json"


def test_a_report_of_version_1_opens_with_its_scene():
    assert "job 1 is to be suspended at Mon Jan  1 01:05:00 for job 3" in lanai("checkjob", 3, "--state", SCENE).stdout
    assert "on Mon Jan  1 02:00:00" in lanai("showstart", "2@1:00:00", "--state", SCENE).stdout


def test_a_scene_has_room_for_any_job_that_torque_takes(tmp_path):
    report = json.loads(SCENE.read_text())
    report["scene"]["jobs"][1]["submission"]["requests"][0]["parts"] *= 1100
    (tmp_path / "state").write_text(json.dumps(report))
    assert "Earliest start" in lanai("showstart", "2@1:00:00", "--state", tmp_path / "state").stdout


def test_a_note_on_one_line_of_a_list_is_given_once(tmp_path):
    (tmp_path / "lanai.cfg").write_text(
        "".join(f"RESOURCELIMITPOLICY {resource}:ALWAYS:CANCEL\n" for resource in ("DISK", "MEM", "NETWORK")))
    notes = [line for line in lanai("check", tmp_path / "lanai.cfg").stdout.splitlines() if "watches only" in line]
    assert len(notes) == 2 and ":1: note: DISK" in notes[0] and ":3: note: NETWORK" in notes[1]


@pytest.mark.parametrize("lines, printed", [
    ('LOGFILE "a\\"\nLOGDIR b', '"a\\"'), ("LOGFILE \"'a'\"", "\"'a'\""), ("LOGFILE ==a", '"=a"'),
    ("LOGFILE=[a]b", '"[a]b"'), ("JOBSET[a] JOBNAME=\"a b\",'c d' USER=x", "JOBNAME=\"a b\",'c d' "),
    ("RESERVATIONQOSLIST[1]=[a] [b]\nRESERVATIONDEPTH[1] 2", '"[a] [b]"'),
    ("LICENSECFG[a] SERVER=it's\nLICENSECFG[a] FEATURE=b'", "SERVER=\"it's\" ")])
def test_an_odd_value_prints_so_that_it_reads_back(lines, printed):
    text = lanai("check", "--print", "/dev/stdin", stdin=lines).stdout
    assert printed in text and lanai("check", "--print", "/dev/stdin", stdin=text).stdout == text


@pytest.mark.parametrize("line, refusal", [("JOBSET[a] JOBNAME=a\"b,c'd", "both kinds of quote"),
                                           ("USERCFG[o'neil] MAXJOB=1", "a quote that is not closed")])
def test_quotes_that_could_pair_in_two_ways_are_refused(line, refusal):
    assert refusal in lanai("check", "/dev/stdin", stdin=line, status=1).stdout


def test_a_header_that_is_not_utf_8_is_still_known_for_what_it_is(tmp_path):
    (tmp_path / "log").write_bytes(b"JobID;Dur\xf0;Submit\n")
    refusal = lanai("simulate", "--config", "/dev/null", "--procs", 1, tmp_path / "log", status=1).stderr
    assert "its columns are not parted by '|'" in refusal


def test_a_header_after_the_first_job_changes_nothing(tmp_path):
    """It once put the first jobs decades before time 0, and those were simulated."""
    record = "{} {} 0 9 1 -1 -1 1 9 -1 1 1 1 1 1 1 -1 -1\n"
    (tmp_path / "log").write_text("; UnixStartTime: 1000\n; MaxProcs: 2\n" + record.format(1, 0)
                                  + "; UnixStartTime: 1704067200\n; MaxProcs: 1\n" + record.format(2, 5))
    done = replay(tmp_path, "/dev/null", tmp_path / "log")
    assert done.starts == {1: 0, 2: 5} and "UnixStartTime after the first job" in done.messages


@pytest.mark.parametrize("length", [1022, 1023, 1024, 2047, 70_000])
@pytest.mark.parametrize("end", ["", "\n"])
def test_a_line_is_read_whole_wherever_its_buffer_ends(tmp_path, length, end):
    (tmp_path / "log").write_text("1 0 0 9 1 -1 -1 1 9 -1 1 1 1 1 1 1 -1 -1\n"
                                  + "2 0 0 9 1 -1 -1 1 9 -1 1 1 1 1 1 1 -1 1".rjust(length) + end)
    done = lanai("simulate", "--config", "/dev/null", "--procs", 1, "--json", tmp_path / "log")
    assert json.loads(done.stdout)["jobs"] == 2 and not done.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give it other users")
def test_a_user_and_a_group_with_large_entries_are_known(lanaid, tmp_path, monkeypatch):  # noqa: F811
    (tmp_path / "passwd").write_text(f"root:x:0:0::/:\nann:x:60001:60002:{'a' * 9000}:/:\n")
    (tmp_path / "group").write_text(f"crowd:x:60002:{','.join(f'user{number}' for number in range(9000))}\n")
    (wrapper := tmp_path / "wrapper").write_text(
        f"#!/usr/bin/env -S unshare --mount sh -e\nmount --bind {tmp_path}/passwd /etc/passwd\n"
        f'mount --bind {tmp_path}/group /etc/group\nexec {REPLAY} "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setattr("test_torque_replies.REPLAY", wrapper)
    lanaid.prepare("", "ADMINCFG[1] GROUPS=crowd").start()
    with socket.socket(socket.AF_UNIX) as client:
        os.seteuid(60001)
        try:
            client.connect(f"\0lanaid/{lanaid.env['LANAI_NAME']}")
        finally:
            os.seteuid(0)
        client.sendall(b'{"format": "lanai-request", "version": 1, "action": "pause"}')
        client.shutdown(socket.SHUT_WR)
        assert "error" not in json.load(client.makefile())
    until("the entry in the log", lambda: "user ann asked for" in lanaid.log())


def test_lanaid_outlives_a_broken_policy_file_and_a_damaged_copy_together(lanaid):  # noqa: F811
    lanaid.prepare("", "DEFERCOUNT 7").start().run("reload")
    lanaid.stop()
    lanaid.write_policy("DEFERCOUNT many")
    (lanaid.folder / "state" / "policy.json").write_text("{")
    assert "the last good policy is in force" in lanaid.start().run("showq").stderr
    assert "policy.json is damaged" in lanaid.log() and "its previous copy is used" in lanaid.log()


def test_a_newer_saved_policy_is_not_rewritten(lanaid):  # noqa: F811
    saved, newer = lanaid.folder / "state" / "policy.json", '{"format": "lanai-policy", "version": 2}'
    saved.parent.mkdir()
    saved.write_text(newer)
    lanaid.prepare("").start().run("reload")
    assert "is left alone" in lanaid.run("changeparam", "DEFERCOUNT", 3, status=1).stderr
    assert saved.read_text() == newer and "from a newer Lanai" in lanaid.log()


@pytest.mark.skipif(os.geteuid() != 0, reason="it is about a lanaid that runs as root")
def test_remote_commands_reach_a_root_lanaid_whose_first_admin_is_another(lanaid):  # noqa: F811
    """MUNGE does not let root open a credential that was made for another user."""
    folder = lanaid.folder
    (folder / "key").write_bytes(os.urandom(64))
    lanaid.env["LANAI_MUNGE_SOCKET"] = str(folder / "munge")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen(["munged", "-Ff", "--key-file=key", f"--socket={folder}/munge", "--pid-file=munge.pid",
                           "--seed-file=munge.seed"], cwd=folder, stderr=subprocess.DEVNULL,
                          env={"PATH": "/usr/sbin:/usr/bin"}) as munged:
        try:
            until("munged", (folder / "munge").exists)
            lanaid.prepare(recorded("idle", "plain"), f"ADMIN1 daemon root\nSERVERPORT {port}").start()
            assert "alice" in lanaid.run("showq", "--host", "127.0.0.1", "--port", port).stdout
        finally:
            munged.terminate()
