"""A command that writes a file leaves a link, a pipe or a device of that name in its place."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import job, lanai, simulate

WRITERS = {"report": "report --state {0}/state.json {1}",
           "compare": "compare --procs 4 --html={1} {0}/maui.cfg {0}/jobs",
           "simulate": "simulate --procs 4 --config {0}/maui.cfg --until 10 --save-state={1} {0}/jobs"}


@pytest.fixture(params=WRITERS)
def write(request, tmp_path):
    simulate(tmp_path, "", [job()], until=10)
    return lambda path, **more: lanai(*WRITERS[request.param].format(tmp_path, path).split(), **more)


def test_a_link(tmp_path, write):
    (tmp_path / "target").write_text("old")
    (tmp_path / "link").symlink_to("target")
    write(tmp_path / "link")
    assert (tmp_path / "link").is_symlink() and "lanai" in (tmp_path / "target").read_text().lower()


def test_a_pipe(tmp_path, write):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        # While this is open, the reader waits for more; so it ends whatever the command does.
        with open(pipe, "r+b", buffering=0):
            reader = pipe.open()
            text = pool.submit(reader.read)
            write(pipe)
        assert pipe.is_fifo() and "lanai" in text.result().lower()
    reader.close()


def test_a_folder_is_refused(tmp_path, write):
    assert "Is a directory" in write(tmp_path, status=1).stderr
