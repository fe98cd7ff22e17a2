"""A throw-away Debian 12 under systemd-nspawn. What is written in it stays in memory, and its daemons have only
loopback. Its user has sudo, GCC 16, and a clone in ~/lanai."""

import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from cluster import wait_for
from manual import with_blanks
from support import INSTALL, ROOT

BASE = INSTALL.parent / "manual-root"
PACKAGES = ("systemd-sysv sudo man-db build-essential debhelper rpm pkg-config libglib2.0-dev libjson-c-dev "
            "libconfuse-dev libmunge-dev libcunit1-dev libxml2 libreadline8")
# These builds only have to be quick.
ENVIRONMENT = ["CFLAGS=-O0", "DEB_BUILD_OPTIONS=nocheck noopt", "DEB_CFLAGS_MAINT_APPEND=", "MAKEFLAGS=-j2"]
# Where systemd is not at work, there is nobody to ask for a unit.
NSPAWN = ["systemd-nspawn", "--quiet", "--register=no", "--link-journal=no", f"--directory={BASE}",
          *([] if Path("/run/systemd/system").exists() else ["--keep-unit"])]


def run(*argv, stdin=subprocess.DEVNULL):
    done = subprocess.run(argv, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=1800)
    assert done.returncode == 0, f"{argv[-1]}\n{done.stdout[-4000:]}"
    return done.stdout


def make_base():
    made = BASE / ".packages"
    if made.exists() and made.read_text() == PACKAGES and (BASE / "opt/gcc").exists():
        return
    shutil.rmtree(BASE, ignore_errors=True)
    run("unshare", "--mount", "debootstrap", "--variant=minbase", "bookworm", BASE)
    shutil.copy("/etc/hosts", BASE / "etc")
    (BASE / "etc/hostname").write_text("localhost\n")
    (BASE / "etc/apt/apt.conf.d/unattended").write_text("APT::Get::Assume-Yes true; APT::Install-Recommends false;\n")
    run(*NSPAWN, "--pipe", "sh", "-ec", f"apt-get install {PACKAGES}; useradd --create-home admin")
    (BASE / "etc/sudoers.d/admin").write_text("admin ALL=(ALL) NOPASSWD: ALL\nDefaults !fqdn\n")
    run(*NSPAWN, "--pipe", "--user=admin", "mkdir", "/home/admin/lanai")
    run(ROOT / "scripts/install-gcc", BASE / "opt/gcc")
    for name in ("gcc", "cc"):
        (BASE / "usr/local/bin" / name).symlink_to("/opt/gcc/bin/gcc")
    made.write_text(PACKAGES)


class System:
    def __init__(self, init):
        self.init = init

    def run(self, command, online=False, stdin=subprocess.DEVNULL, **blanks):
        """`online` gives the command this machine's network, for apt. The daemons that systemd starts never have it."""
        return run("nsenter", f"--target={self.init}", "--mount", "--uts", "--ipc", "--pid", "--cgroup",
                   *([] if online else ["--net"]), "setpriv", "--reuid=admin", "--regid=admin", "--init-groups",
                   "--reset-env", "env", "--chdir=/home/admin/lanai", *ENVIRONMENT, "bash", "-leo", "pipefail", "-c",
                   with_blanks(command, blanks), stdin=stdin)

    def shows(self, command, text):
        with suppress(TimeoutError):
            wait_for(text, lambda: text in self.run(f"{command} || true"), 120, 1)
        shown = self.run(f"{command} || true")
        assert text in shown, f"{command}\n{shown}\n{self.run('sudo journalctl --lines=40')}"

    def unpack(self, folder, names, into):
        """`names` is a command that lists the files."""
        with subprocess.Popen(f"{names} | tar --ignore-failed-read -cT -", shell=True, cwd=folder,
                              stdout=subprocess.PIPE) as archive:
            self.run(f"{into} -x", stdin=archive.stdout)
        assert archive.returncode == 0


def booted_init(nspawn):
    assert nspawn.poll() is None, "systemd-nspawn has ended"
    children = Path(f"/proc/{nspawn.pid}/task/{nspawn.pid}/children").read_text().split()
    # Until it has moved, a child's root is this machine's, which may have a systemd too.
    return next((child for child in children if all(
        Path(f"/proc/{child}/root", name).exists() for name in (".packages", "run/systemd/private"))), None)


@contextmanager
def throw_away_system():
    make_base()
    with subprocess.Popen([*NSPAWN, "--boot", "--volatile=overlay", "--private-network", "--console=read-only",
                           "systemd.show_status=no"], stdin=subprocess.DEVNULL) as nspawn:
        try:
            wait_for("systemd", lambda: booted_init(nspawn), 120)
            system = System(booted_init(nspawn))
            system.shows("sudo systemctl show --property=ActiveState multi-user.target", "=active")
            # The C library resolves no name for Slurm while 127.0.0.1 is the only address.
            run("nsenter", f"--target={system.init}", "--net", "ip", "address", "add", "127.0.0.2/8", "dev", "lo")
            system.unpack(ROOT, "git ls-files --cached --others --exclude-standard", "tar")
            yield system
        finally:
            nspawn.terminate()
