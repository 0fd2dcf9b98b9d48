"""CURVE keys, as ZeroMQ's certificate files."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import zmq
import zmq.auth

PUBLIC = ".key"
SECRET = ".key_secret"

_Z85 = re.compile(rb"[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}")
_MAX_BYTES = 2**16


def create_keys(stem: Path) -> tuple[Path, Path]:
    """Returns the public file and the secret one, which nobody else can read at any moment. It replaces neither."""
    paths = stem.with_name(stem.name + PUBLIC), stem.with_name(stem.name + SECRET)
    try:
        stem.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=stem.parent) as folder:
            texts = [Path(made).read_bytes() for made in zmq.auth.create_certificates(folder, "new")]
        with ExitStack() as undo:
            for path, text, mode in zip(paths, texts, (0o644, 0o600), strict=True):
                with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
                    undo.callback(path.unlink)
                    os.chmod(path, mode)  # whatever the umask
                    file.write(text)
            undo.pop_all()
    except OSError as error:
        if isinstance(error, FileExistsError) and Path(error.filename) in paths:
            raise ValueError(f"{error.filename} exists already; choose another name, or remove it first") from error
        raise ValueError(f"cannot write keys to {stem.parent}: {error.strerror}") from error
    return paths


def _certificate(path: Path) -> tuple[bytes, bytes | None]:
    if not path.is_file():
        raise ValueError(f"there is no key file {path}; afterglow keys makes one")
    try:
        with suppress(ValueError, IndexError):
            public, secret = zmq.auth.load_certificate(path) if path.stat().st_size < _MAX_BYTES else (b"", None)
            if _Z85.fullmatch(public) and (secret is None or zmq.curve_public(secret) == public):
                return public, secret
    except zmq.ZMQError:
        pass
    except OSError as error:
        raise ValueError(f"cannot read the key {path}: {error.strerror}") from error
    raise ValueError(f"{path} is not a key of afterglow keys, or it is damaged")


def public_key(path: Path) -> bytes:
    public, _ = _certificate(path)
    return public


def key_pair(path: Path) -> tuple[bytes, bytes]:
    public, secret = _certificate(path)
    if not secret:
        raise ValueError(f"{path} is a public key; the secret one is needed here, whose name ends in {SECRET}")
    return public, secret


def key_files(paths: Iterable[str | Path]) -> Iterator[Path]:
    """Yields the files that are named, and the public ones in the folders that are."""
    for path in map(Path, paths):
        if path.is_dir():
            visible = sorted(path.glob("[!.]*"))
            yield from (each for each in visible if each.suffix.lower() == PUBLIC)
        else:
            yield path
