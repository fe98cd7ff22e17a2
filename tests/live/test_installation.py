"""Each way to install gives a Lanai that works away from the checkout."""

import os
import shutil
import subprocess

import pytest
from cluster import lanai_lines
from manual import with_blanks
from support import INSTALL, ROOT

OBJECTS = INSTALL.parent / "objects"


def run(*argv, cwd=ROOT, **environment):
    """These builds only have to be quick."""
    inherited = {name: value for name, value in os.environ.items() if name != "LANAI_BUILD"}
    done = subprocess.run(list(map(str, argv)), cwd=cwd, env=inherited | {"CFLAGS": "-O0"} | environment, text=True,
                          capture_output=True, timeout=900)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture
def source():
    lines = (OBJECTS / "Makefile").read_text().splitlines()
    return next(line.split(" = ")[1] for line in lines if line.startswith("SLURM_SOURCE = "))


def schedules(slurm, prefix):
    [plugin] = prefix.rglob("sched_lanai.so")
    slurm.boot("USERCFG[DEFAULT] MAXJOB=1", nodes=1, scheduler=lanai_lines(plugin.parent), commands=prefix / "bin")
    slurm.runs(slurm.sbatch())
    slurm.waits(waiting := slurm.sbatch(), "MAXJOB")
    assert "MAXJOB of 1" in slurm.run("checkjob", waiting)
    assert "fits slurmctld" in slurm.run("lanai", "check", "--installed")


@pytest.mark.skipif(shutil.which("slurmctld") != "/usr/sbin/slurmctld",
                    reason="this Slurm is not from a Debian package")
def test_the_debian_packages(slurm, tmp_path, source):
    packages = run("scripts/package", LANAI_BUILD=str(tmp_path), LANAI_SLURM_SOURCE=source,
                   DEB_BUILD_OPTIONS="nocheck noopt", DEB_CFLAGS_MAINT_APPEND="").split()
    version = run("dpkg-query", "-Wf${Version}", "slurmctld")
    assert f"slurmctld (= {version})" in "".join(run("dpkg-deb", "-f", package, "Depends") for package in packages)
    for package in packages:
        run("dpkg-deb", "-x", package, tmp_path / "root")
    usr = tmp_path / "root" / "usr"
    [plugin] = usr.rglob("sched_lanai.so")
    assert lanai_lines()[1].endswith(f":/{plugin.parent.relative_to(usr.parent)}")
    assert (usr / "share/man/man5/lanai.cfg.5.gz").exists()
    assert (usr / "share/bash-completion/completions/showq").exists()
    schedules(slurm, usr)


def test_the_release_archive_with_destdir(slurm, tmp_path, source):
    run("make", "dist", cwd=OBJECTS)
    run("tar", "-xf", max(OBJECTS.glob("lanai-*.tar.xz"), key=os.path.getmtime), "--strip-components=1", cwd=tmp_path)
    configure = "./configure --with-slurm-source=DIR --with-slurm-plugindir=PLUGINDIR"
    run(*with_blanks(configure, {"DIR": source, "PLUGINDIR": "/usr/local/plugins"}).split(), cwd=tmp_path)
    run("make", "-j2", cwd=tmp_path)
    run("make", "install", f"DESTDIR={tmp_path}/stage", cwd=tmp_path)
    assert (tmp_path / "stage/usr/local/plugins/sched_lanai.so").exists()
    schedules(slurm, tmp_path / "stage" / "usr" / "local")


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_a_clone(slurm, tmp_path, source):
    run("git", "clone", "--quiet", ROOT.as_uri(), tmp_path / "clone")
    run("scripts/build", cwd=tmp_path / "clone", LANAI_SLURM_SOURCE=source)
    schedules(slurm, tmp_path / "clone" / "build" / "install")
