"""Installs as users do, and runs the result from outside the checkout."""

import shutil
import sys

import pytest
from support import ROOT, succeed
from test_companion import GRCC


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


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
def test_cmake_installs_and_uninstalls(tmp_path):
    prefix, build = tmp_path / "my prefix", tmp_path / "build"
    succeed(
        "cmake", "-S", ROOT, "-B", build, f"-DCMAKE_INSTALL_PREFIX={prefix}", f"-DPYTHON_EXECUTABLE={sys.executable}"
    )
    succeed("cmake", "--install", build)
    use(prefix, tmp_path)
    succeed("cmake", "--build", build, "--target", "uninstall")
    assert not [path for path in prefix.rglob("*") if path.is_file() or "afterglow" in path.name]


def test_a_wheel_built_from_the_sdist(tmp_path):
    pytest.importorskip("hatchling")
    succeed(sys.executable, "-m", "hatchling", "build", "--target", "sdist", "--directory", tmp_path, cwd=ROOT)
    (sdist,) = tmp_path.glob("*.tar.gz")
    offline = "--no-build-isolation", "--no-deps", "--no-index", "--no-cache-dir", "--ignore-installed"
    succeed(sys.executable, "-m", "pip", "install", *offline, "--prefix", tmp_path / "prefix", sdist)
    use(tmp_path / "prefix", tmp_path)
