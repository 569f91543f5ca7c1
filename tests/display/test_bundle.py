import gzip
import subprocess

import pytest

from polareval._display import _bundle as bundle

SCRIPT = r"draw('<\/script>')"


@pytest.fixture
def fresh(monkeypatch, tmp_path):
    """The script as a new process would get it, if vl-convert's stand-in ran `program`."""

    def forget():
        bundle._started.cache_clear()

    def call(program="""print("draw('</script>')", end="")"""):
        forget()
        monkeypatch.setattr(bundle, "_PROGRAM", program)
        bundle.start_bundle()
        return bundle.bundle()

    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path / "cache")
    yield call
    forget()


def test_the_script_is_made_once_for_each_version(fresh, monkeypatch):
    assert fresh() == fresh("raise SystemExit(1)") == SCRIPT
    monkeypatch.setattr("importlib.metadata.version", lambda _: "99")
    assert fresh("print(2, end='')") == "2"


@pytest.mark.parametrize("damage", [b"", b"text", gzip.compress(b"abc" * 99, mtime=0)[:-9]])
def test_a_damaged_file_is_replaced(fresh, tmp_path, damage):
    fresh()
    [path] = (tmp_path / "cache").iterdir()
    path.write_bytes(damage)
    assert fresh() == fresh("raise SystemExit(1)") == SCRIPT


def test_no_cache_folder_is_needed(fresh, tmp_path):
    (tmp_path / "cache").write_text("in the way")
    assert fresh() == SCRIPT


def test_a_failure_is_not_remembered(fresh, monkeypatch):
    with pytest.raises(subprocess.CalledProcessError):
        fresh("print('half'); raise SystemExit(3)")
    monkeypatch.setattr(bundle, "_PROGRAM", "print(2, end='')")
    assert bundle.bundle() == "2"
