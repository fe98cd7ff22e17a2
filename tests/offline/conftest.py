import pytest


@pytest.fixture(autouse=True)
def sanitizer_reports(tmp_path_factory, monkeypatch):
    """A report fails the test, even from a process whose failure was expected or goes unseen."""
    folder = tmp_path_factory.mktemp("reports")
    monkeypatch.setenv("ASAN_OPTIONS", f"log_path={folder}/report:detect_leaks=1")
    monkeypatch.setenv("UBSAN_OPTIONS", f"log_path={folder}/report:print_stacktrace=1")
    yield folder
    if reports := [path.read_text() for path in folder.iterdir()]:
        pytest.fail(reports[0], pytrace=False)
