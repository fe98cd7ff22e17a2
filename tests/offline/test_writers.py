"""A policy that names a program is refused if others than its admins can write it."""

import os
import shutil
import struct

import pytest
from support import lanai
from test_torque_replies import lanaid  # noqa: F401

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="giving files away needs root")

LMUTIL = "LICENSECFG[a] SERVER=27000@lic1 LMUTIL=/bin/true\n"
SCRIPT = "RMCFG[l] TYPE=NATIVE RESOURCETYPE=LICENSE CLUSTERQUERYURL=exec:///bin/true\n"


@pytest.fixture
def site(tmp_path):
    """etc/lanai.cfg includes etc/parts/a.cfg, which is a link to kept/a.cfg."""
    for folder in ("etc", "etc/parts", "kept"):
        (tmp_path / folder).mkdir(0o755)
    for name, text in ("etc/lanai.cfg", "#INCLUDE parts/*.cfg\n" + LMUTIL), ("kept/a.cfg", "DEFERCOUNT 3\n"):
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o644)
    (tmp_path / "etc/parts/a.cfg").symlink_to("../../kept/a.cfg")
    return tmp_path


def check(site, status):
    return lanai("check", site / "etc/lanai.cfg", status=status).stdout


def add(path, line):
    path.write_text(path.read_text() + line + "\n")


@pytest.mark.parametrize("name", ["etc/lanai.cfg", "etc", "etc/parts", "kept", "kept/a.cfg", "."])
def test_every_file_and_directory_on_the_way_counts(site, name):
    path = site / name
    mode = path.stat().st_mode
    check(site, 0)
    path.chmod(mode | 0o002)
    assert f"anyone can write {path};" in check(site, 1)
    path.chmod(mode | 0o020)
    check(site, 0)
    shutil.chown(path, group="daemon")
    assert f"group daemon can write {path};" in check(site, 1)
    path.chmod(mode)
    shutil.chown(path, "daemon")
    assert f"user daemon owns {path};" in check(site, 1)


@pytest.mark.parametrize("text, status", [(SCRIPT, 1), (LMUTIL, 1), ("LICENSECFG[a] SERVER=27000@lic1\n", 0)])
def test_only_a_program_makes_it_matter(site, text, status):
    (site / "etc/lanai.cfg").write_text(text)
    (site / "etc/lanai.cfg").chmod(0o666)
    assert ("writable only by its admins" in check(site, status)) == bool(status)


@pytest.mark.parametrize("name, line, status", [
    ("etc/lanai.cfg", "ADMIN1 root daemon", 0), ("etc/lanai.cfg", "ADMINCFG[1] USERS=daemon", 0),
    ("etc/lanai.cfg", "ADMIN2 daemon", 1), ("etc/lanai.cfg", "ADMIN1 ALL", 1),
    ("etc/lanai.cfg", "ADMINCFG[1] USERS=daemon SERVICES=setspri", 1), ("kept/a.cfg", "ADMIN1 daemon", 1)])
def test_only_the_main_file_says_who_the_admins_are(site, name, line, status):
    shutil.chown(site / "kept/a.cfg", "daemon")
    add(site / name, line)
    assert ("user daemon owns" in check(site, status)) == bool(status)


def test_a_group_of_admins_may_write_it_but_not_through_an_acl(site):
    path = site / "etc/lanai.cfg"
    add(path, "ADMINCFG[1] GROUPS=daemon")
    shutil.chown(path, group="daemon")
    path.chmod(0o664)
    check(site, 0)
    # The owner, user 60001, the group, the mask and the others, as setfacl -m u:60001:rw writes them.
    entries = [(1, 6, -1), (2, 6, 60001), (4, 4, -1), (16, 6, -1), (32, 4, -1)]
    try:
        os.setxattr(path, "system.posix_acl_access", struct.pack("<I" + "HHi" * 5, 2, *sum(entries, ())))
    except OSError:
        pytest.skip("this file system has no ACLs")
    assert f"the ACL of {path}" in check(site, 1)


def test_in_a_sticky_directory_it_is_the_owner_of_each_name_that_counts(site):
    (site / "etc/parts").chmod(0o1777)
    check(site, 0)
    os.lchown(site / "etc/parts/a.cfg", 60001, 0)
    assert "user 60001 owns" in check(site, 1)


def test_the_scheduler_keeps_its_last_good_policy_and_guards_that_too(lanaid):  # noqa: F811
    lanaid.prepare("", LMUTIL).start()
    (lanaid.folder / "maui.cfg").chmod(0o666)
    refusal = lanaid.run("reload", status=1).stderr
    assert "anyone can write" in refusal and "the last good policy stays in force" in refusal
    assert "only the policy file can name" in lanaid.run("changeparam", "RMCFG[l]", "RESOURCETYPE=LICENSE",
                                                         status=1).stderr
    lanaid.stop()
    (lanaid.folder / "state/policy.json").chmod(0o666)
    assert "no job starts" in lanaid.start().run("showq").stderr
    assert "the saved policy is not used" in lanaid.log()
