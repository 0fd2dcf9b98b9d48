# shellcheck shell=sh
# Sourced by the other scripts. Sets $root and $python, and puts the checkout on Python's path.

root=$(cd "$(dirname "$0")/.." && pwd)
export PYTHONPATH="$root/python${PYTHONPATH:+:$PYTHONPATH}"

# GNU Radio belongs to one Python: an active environment's, or else the system's.
if [ -n "${PYTHON:-}" ]; then
    python=$PYTHON
elif python3 -c 'import gnuradio.gr' 2>/dev/null; then
    python=$(command -v python3)
else
    python=/usr/bin/python3
fi

# Installs those of the Debian packages that are missing. Other systems and environments are left alone.
need() {
    case $python in /usr/bin/python3 | /bin/python3) ;; *) return 0 ;; esac
    command -v apt-get >/dev/null || return 0
    missing=
    for package; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    echo "Installing:$missing"
    as_root=
    [ "$(id -u)" = 0 ] || as_root=sudo
    $as_root apt-get update -qq
    # shellcheck disable=SC2086
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
}

# Python packages that neither Debian nor conda-forge has. They go into build/, and only the tests see them.
need_from_pypi() {
    export PYTHONPATH="$PYTHONPATH:$root/build/site"
    "$python" -c "import ${1%%[=<>]*}" 2>/dev/null ||
        "$python" -m pip install --quiet --disable-pip-version-check --no-deps --upgrade --target "$root/build/site" "$1"
}

# What the analyser needs, and any further packages. PoCL is added where no other driver offers a device.
# Companion does not start without gir1.2-gtk-3.0, which Debian's gnuradio does not bring.
need_analyser() {
    has_device='import pyopencl as cl; assert any(p.get_devices() for p in cl.get_platforms())'
    set -- gnuradio python3-pyopencl python3-pyqt5 python3-pyqtgraph python3-scipy python3-tqdm python3-zmq \
        fonts-dejavu-core gir1.2-gtk-3.0 "$@"
    ls /etc/OpenCL/vendors/*.icd >/dev/null 2>&1 || set -- "$@" pocl-opencl-icd
    need "$@"
    "$python" -c "$has_device" 2>/dev/null || need pocl-opencl-icd
    if ! "$python" -c 'import gnuradio.gr, pyopencl, PyQt5.QtCore, pyqtgraph, scipy, tqdm'; then
        echo "$python needs GNU Radio 3.10, pyopencl, PyQt5, pyqtgraph, scipy and tqdm; see docs/install.md" >&2
        exit 1
    fi
}
