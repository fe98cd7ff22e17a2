"""The socket knows who is calling."""

import json
import socket

from harness import ALICE, BOB, needs_root

pytestmark = needs_root


def test_only_admins_change_things(slurm):
    slurm.boot(nodes=1)
    slurm.runs(slurm.sbatch("-n4"))
    hers, his = slurm.sbatch(user=ALICE), slurm.sbatch(user=BOB)
    for command in (["lanai", "reload"], ["setres", "ALL"], ["releaseres", "any"]):
        assert "is not authorized" in slurm.command(*command, user=ALICE, status=1)
    assert "of yours" in slurm.command("sethold", his, user=ALICE, status=1)
    slurm.command("sethold", hers, user=ALICE)
    slurm.waits(hers, "user hold")
    slurm.command("sethold", hers)
    slurm.command("releasehold", hers, user=ALICE)
    slurm.waits(hers, "system hold")
    assert "only set and release user holds" in slurm.command("releasehold", "-a", hers, user=ALICE, status=1)

    slurm.set_policy(f"ADMIN1 {BOB}\nADMIN2 {ALICE}")
    slurm.command("releasehold", "-a", hers, user=ALICE)
    slurm.waits(hers, "Resources")
    slurm.command("setres", "ALL", user=ALICE, status=1)
    slurm.command("setres", "ALL", user=BOB)


def test_private_data_outranks_admin3_all(slurm):
    slurm.boot("ADMIN3 ALL\nFSPOLICY DEDICATEDPS", "PrivateData=jobs", nodes=1)
    his = slurm.sbatch("-n4 -Jsecret", user=BOB)
    slurm.runs(his)
    hers = slurm.sbatch(user=ALICE)
    slurm.waits(hers, "Resources")
    for command in (["showq"], ["diagnose", "-p"], ["diagnose", "-f"], ["showres"]):
        seen = slurm.command(*command, "--json", user=ALICE)
        assert f'"{BOB}"' not in seen and "secret" not in seen
    assert [job["id"] for job in json.loads(slurm.command("showq", "--json", user=ALICE))["jobs"]] == [hers]
    slurm.command("checkjob", his, user=ALICE, status=1)
    slurm.set_policy(f"ADMIN3 {ALICE}")
    assert "secret" in slurm.command("checkjob", his, user=ALICE)


def test_names_stay_text_and_odd_clients_do_no_harm(slurm):
    slurm.boot(nodes=1)
    job = slurm.command("sbatch", "--parsable", "-o/dev/null", "-J", '\x1b[2J"x\nState: Fake', "--wrap",
                        "sleep 600").strip()
    slurm.runs(job)
    shown = slurm.command("checkjob", job)
    assert "\x1b" not in shown and "\nState: Fake" not in shown
    assert slurm.entry(job)["name"] == '\x1b[2J"x\nState: Fake'
    with socket.socket(socket.AF_UNIX) as silent, socket.socket(socket.AF_UNIX) as garbled:
        for client in (silent, garbled):
            client.connect(f"\0lanai/bench/{slurm.port}")
        garbled.sendall(b"[1, 2")
        garbled.shutdown(socket.SHUT_WR)
        assert "cannot be read" in json.load(garbled.makefile())["error"]
        assert job in slurm.command("showq")
