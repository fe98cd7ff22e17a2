"""A build against the wrong headers, or with too old a compiler, stops, and says what to do."""

import subprocess

from support import ROOT


def configure(folder, *options):
    done = subprocess.run([ROOT / "configure", *options], cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode != 0
    return done.stderr


def test_missing_headers(tmp_path):
    assert "Give --with-slurm-source=DIR" in configure(tmp_path, "--without-torque")


def test_headers_of_another_release(tmp_path):
    (tmp_path / "src" / "slurmctld").mkdir(parents=True)
    (tmp_path / "src" / "slurmctld" / "slurmctld.h").touch()
    (tmp_path / "META").write_text("  Version:\t22.05.99\n")
    message = configure(tmp_path, f"--with-slurm-source={tmp_path}")
    assert "is Slurm 22.05.99, but" in message and "Give the source of" in message


def test_a_slurmctld_on_another_machine_is_not_asked(tmp_path):
    (tmp_path / "src" / "slurmctld").mkdir(parents=True)
    (tmp_path / "src" / "slurmctld" / "slurmctld.h").touch()
    (tmp_path / "META").write_text("  Version:\t21.08.1\n")
    assert "and this is 21.08.1" in configure(tmp_path, f"--with-slurm-source={tmp_path}", "SLURMCTLD=none")


def test_an_older_compiler(tmp_path):
    message = configure(tmp_path, "--without-slurm-source", "CC=gcc -U__GNUC__ -D__GNUC__=15")
    assert "needs GCC 16 or later. This is" in message and "name it in CC" in message
