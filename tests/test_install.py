"""Installs as users do, and runs the result from outside the checkout."""

import contextlib
import importlib.util
import shutil
import sys

import pytest
from support import ALIAS, GRCC, ROOT, run, script, succeed

pytestmark = pytest.mark.usefixtures("home")

OFFLINE = "--no-build-isolation", "--no-deps", "--no-index", "--no-cache-dir", "--ignore-installed"
PAGE_FILES = [path.name.replace("index.html", "") for path in (ROOT / "python/afterglow/web/page").iterdir()]
FETCH_THE_PAGE = f"""
    import contextlib, io, urllib.request
    from gnuradio import afterglow
    with contextlib.redirect_stderr(io.StringIO()) as said, afterglow.Analyzer(1e6, web="127.0.0.1:0"):
        for name in {PAGE_FILES}:
            print(urllib.request.urlopen(said.getvalue().split()[-1].replace("/?", f"/{{name}}?")).status)
"""


def use(prefix, folder):
    (package,) = prefix.rglob("gnuradio/afterglow")
    assert not (package.parent / "__init__.py").exists()
    (blocks,) = prefix.rglob("share/gnuradio/grc/blocks")
    (example,) = prefix.rglob("no_display.grc")
    (launcher,) = prefix.rglob("bin/afterglow")
    there = dict(cwd=folder, PYTHONPATH=package.parents[1], GRC_BLOCKS_PATH=blocks)
    assert str(prefix) in succeed(sys.executable, "-c", "from gnuradio import afterglow; print(afterglow)", **there)
    assert "Saved" in succeed(launcher, "demo", "--duration", "0.3", "--picture", "demo.png", **there)
    succeed(GRCC, "-o", folder, example, HOME=folder, **there)
    assert "center_frequency" in succeed(sys.executable, "no_display.py", **there)
    if importlib.util.find_spec("aiohttp"):
        assert script(FETCH_THE_PAGE, AFTERGLOW_TOKEN="t", no_proxy="*", **there).split() == ["200"] * len(PAGE_FILES)


@contextlib.contextmanager
def a_real_fosphor(prefix):
    path = next(prefix.rglob("share/gnuradio/grc/blocks")) / "fosphor_qt_sink_c.block.yml"
    path.write_text("id: theirs")
    yield
    assert path.read_text() == "id: theirs"
    path.unlink()


def use_as_fosphor(prefix, folder):
    (module,) = prefix.rglob("gnuradio/fosphor")
    (blocks,) = prefix.rglob("share/gnuradio/grc/blocks")
    # First on the path, in case this machine has the real one too.
    source = f"import gnuradio; gnuradio.__path__.insert(0, {str(module.parent)!r}); from gnuradio import fosphor"
    assert "afterglow" in script(f"{source}; print(fosphor.qt_sink_c)", PYTHONPATH=module.parents[1])
    assert sorted(path.name for path in blocks.glob("[fo]*")) == sorted(path.name for path in ALIAS.glob("*.yml"))


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
def test_cmake_installs_and_uninstalls(tmp_path):
    prefix = tmp_path / "my prefix"
    build = tmp_path / "build"
    options = f"-DCMAKE_INSTALL_PREFIX={prefix}", f"-DPYTHON_EXECUTABLE={sys.executable}"
    succeed("cmake", "-S", ROOT, "-B", build, *options)
    succeed("cmake", "--install", build)
    use(prefix, tmp_path)
    assert not list(prefix.rglob("gnuradio/fosphor"))

    succeed("cmake", "-S", ROOT, "-B", build, "-DAFTERGLOW_AS_FOSPHOR=ON")
    with a_real_fosphor(prefix):
        assert "real gr-fosphor" in " ".join(run("cmake", "--install", build).stderr.split())
    for _ in range(2):
        succeed("cmake", "--install", build)
    use_as_fosphor(prefix, tmp_path)
    succeed("cmake", "--build", build, "--target", "uninstall")
    assert not [path for path in prefix.rglob("*") if path.is_file() or path.name in ("afterglow", "fosphor")]


def test_a_wheel_built_from_the_sdist(tmp_path):
    pytest.importorskip("hatchling")
    succeed(sys.executable, "-m", "hatchling", "build", "--target", "sdist", "--directory", tmp_path, cwd=ROOT)
    (sdist,) = tmp_path.glob("*.tar.gz")
    succeed(sys.executable, "-m", "pip", "install", *OFFLINE, "--prefix", tmp_path / "prefix", sdist)
    prefix = tmp_path / "prefix"
    use(prefix, tmp_path)

    (package,) = prefix.rglob("gnuradio/afterglow")
    command = (sys.executable, "-m", "gnuradio.afterglow", "fosphor")
    there = {"PYTHONPATH": package.parents[1]}
    with a_real_fosphor(prefix):
        assert "real gr-fosphor" in run(*command, "install", **there).stderr
        assert "not installed" in succeed(*command, "remove", **there)
    assert not list(prefix.rglob("gnuradio/fosphor"))
    succeed(*command, "install", **there)
    use_as_fosphor(prefix, tmp_path)
    succeed(*command, "remove", **there)
    assert not [*prefix.rglob("gnuradio/fosphor"), *prefix.rglob("blocks/fosphor*")]


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a clone")
def test_pip_from_git_into_a_venv_that_companion_cannot_see(tmp_path):
    venv = tmp_path / "Bob's ${venv}"
    home = dict(cwd=tmp_path, HOME=tmp_path, PYTHONPATH=None, GRC_BLOCKS_PATH=None)
    home |= dict(XDG_STATE_HOME=None)
    succeed(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", venv)
    command = venv / "bin" / "python", "-m", "gnuradio.afterglow"
    succeed(*command[:2], "pip", "install", *OFFLINE, f"git+{ROOT.as_uri()}", **home)
    assert "Saved" in succeed(*command, "demo", "--duration", "0.3", "--picture", "demo.png", **home)
    for _ in range(2):
        assert succeed(*command, "companion", "install", **home).count("Registered") == 2
    succeed(GRCC, "-o", tmp_path, next(venv.rglob("no_display.grc")), **home)
    assert "center_frequency" in succeed(sys.executable, "no_display.py", **home)
    assert "Removed 2" in succeed(*command, "companion", "remove", **home)
