"""The example files do what their comments say."""

from support import HOUR, ROOT, expand, job, lanai, replay, simulate

EXAMPLES = ROOT / "examples"


def run_example(folder, name, until=None):
    lanai("check", "--strict", "--cluster", EXAMPLES / "slurm.conf", EXAMPLES / name)
    return replay(folder, EXAMPLES / name, EXAMPLES / "jobs.sacct", "--cluster", EXAMPLES / "slurm.conf", until=until)


def test_university(tmp_path):
    result = run_example(tmp_path, "university.cfg", until=2 * HOUR)
    assert (result.starts[2], result.nodes[8]) == (60, "cpu01")
    assert "MAXPROC of 128" in result.reason(3)["text"] and "MAXGRES[gpu] of 4" in result.reason(5)["text"]
    assert not any("cpu01" in expand(nodes) for number, nodes in result.nodes.items() if number != 8)
    assert result.json("diagnose", "-p")["jobs"][0]["qos"] == "urgent"


def test_condominium(tmp_path):
    nodes = run_example(tmp_path, "condominium.cfg").nodes
    assert (nodes[1], nodes[2], nodes[3]) == ("cpu[01-02]", "cpu[03-04]", "cpu[07-08]")
    assert {"cpu05", "cpu06"} & set(expand(nodes[6])) and not {"cpu01", "cpu03"} & set(expand(nodes[7]))


def test_two_partitions(tmp_path):
    cluster = "NodeName=node[001-800] CPUs=1\n" + "".join(f"PartitionName={name} Nodes=ALL\n" for name in "abcxyz")
    jobs = [job(0, HOUR, 300, queue=queue) for queue in "abcxyz"]
    result = simulate(tmp_path, (EXAMPLES / "two-partitions.cfg").read_text(), jobs, cluster, until=60)
    assert result.nodes == {1: "node[001-300]", 4: "node[401-700]"}
    assert [entry["id"] for entry in result.json("showq", "-i")["jobs"] if entry["reserved"]] == ["2", "5"]
