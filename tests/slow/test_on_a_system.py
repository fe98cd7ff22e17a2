"""The commands of the README and docs/ that install, remove or start something."""

import os
import shutil
from pathlib import Path

import pytest
from support import OBJECTS, ROOT
from system import throw_away_system

pytestmark = [pytest.mark.skipif(os.getuid() != 0, reason="a throw-away system needs root"),
              pytest.mark.skipif(not shutil.which("micromamba"), reason="a throw-away system gets GCC by micromamba"),
              pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")]
SLURM_CONF = """ClusterName=manual
SlurmctldHost=localhost
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmctldPidFile=/run/slurmctld.pid
SchedulerType=sched/backfill
NodeName=localhost CPUs=1
PartitionName=all Nodes=ALL Default=YES
"""
# Debian's rpm knows nothing of what dpkg has installed.
BUILD_NEEDS = """Name: needs
Version: 1
Release: 1
Summary: what is installed already
License: none
Provides: gcc = 16, make pkgconfig(glib-2.0) pkgconfig(json-c) pkgconfig(munge) pkgconfig(libconfuse)
%description
%files
"""


@pytest.fixture
def system():
    with throw_away_system() as booted:
        yield booted


@pytest.fixture
def torque(request):
    """Where Torque is, in the system as on this machine."""
    if "LANAI_TORQUE" not in os.environ:
        pytest.skip("LANAI_TORQUE does not name a Torque installation")
    prefix, system = Path(os.environ["LANAI_TORQUE"]), request.getfixturevalue("system")
    system.unpack(prefix, "ls -d bin sbin include lib/libtorque*", f"sudo mkdir -p {prefix}; sudo tar -C {prefix}")
    system.run(f"echo 'PATH={prefix}/bin:$PATH' >>~/.profile")
    return prefix


def prepare_rpm(system):
    system.run(f"echo '{BUILD_NEEDS}' >needs.spec; rpmbuild -bb needs.spec; rpm -i ~/rpmbuild/RPMS/*/needs-*")
    system.run("make dist")


def install_rpms(system):
    system.run("sudo rpm -i --nodeps ~/rpmbuild/RPMS/*/lanai-*.rpm")
    assert "MAXPROC" in system.run("lanai keywords")


def lanaid_is_a_service(system):
    assert "disabled" in system.run("sudo systemctl is-enabled lanaid || true")
    system.run("sudo mkdir /etc/lanai; sudo cp examples/two-partitions.cfg /etc/lanai/maui.cfg")
    system.run("sudo systemctl enable --now lanaid")
    system.shows("sudo journalctl --unit lanaid", "no job starts until it answers")
    assert system.run("sudo systemctl is-active lanaid; sudo systemctl is-enabled lanaid") == "active\nenabled\n"
    assert "--record" in system.run("man lanaid")


def test_debian_packages_for_slurm(system):
    system.run("sudo apt update; sudo apt install slurmctld", online=True)
    system.run(f"echo '{SLURM_CONF}' | sudo tee /etc/slurm/slurm.conf")
    system.run("scripts/package", online=True)
    system.run("sudo apt install ./build/packages/*.deb")
    system.run("sudo sed -i 's|sched/backfill|sched/lanai|' /etc/slurm/slurm.conf")
    system.run("sudo systemctl restart slurmctld")
    system.shows("showq", "IDLE JOBS")
    system.run("sbatch --hold --wrap true")
    system.shows("checkjob 1", "JobHeldUser")

    system.run("scripts/package --candidate", online=True)
    system.run("sudo apt install slurmctld ./build/packages/*.deb", online=True)
    assert "fits slurmctld" in system.run("sudo lanai check --installed")
    assert "lanai-slurm" in system.run("ls build/packages/earlier")

    system.run("sudo sed -i 's|sched/lanai|sched/backfill|' /etc/slurm/slurm.conf")
    system.run("sudo systemctl restart slurmctld")
    system.run("sudo apt remove lanai")
    assert system.run("find /usr -name '*lanai*' -o -name showq") == ""
    system.shows("squeue", "JobHeldUser")


def test_rpms_for_slurm(system):
    [source] = [line.split()[-1] for line in (OBJECTS / "Makefile").read_text().splitlines()
                if line.startswith("SLURM_SOURCE = ")]
    system.unpack(source, "ls -d META slurm src", "mkdir slurm-source; tar -C slurm-source")
    system.run("autoreconf -i")
    system.run("./configure --without-slurm-source")
    prepare_rpm(system)
    system.run('rpmbuild -tb lanai-*.tar.xz --define "slurm_source DIR"', DIR="$PWD/slurm-source")
    assert "slurm-slurmctld = " in system.run("rpm -q --requires ~/rpmbuild/RPMS/*/lanai-slurm-*")
    install_rpms(system)
    system.run("test -f $(rpm --eval %_libdir)/slurm/sched_lanai.so")


def test_debian_packages_for_torque(torque, system):
    system.run("dpkg-buildpackage -b --no-sign -Ppkg.lanai.torque")
    system.run("sudo apt install ../lanai_*.deb ../lanai-torque_*.deb")
    lanaid_is_a_service(system)


def test_rpms_for_torque(torque, system):
    system.run("autoreconf -i")
    system.run("./configure --without-slurm-source")
    prepare_rpm(system)
    system.run("rpmbuild -tb lanai-*.tar.xz --with torque")
    install_rpms(system)
    lanaid_is_a_service(system)


def test_the_source_for_torque(torque, system):
    system.run("autoreconf -i")
    system.run("./configure --with-torque=DIR --localstatedir=/var", DIR=torque)
    system.run("make")
    system.run("sudo make install")
    lanaid_is_a_service(system)
    system.run("test -d /var/lib/lanai")
