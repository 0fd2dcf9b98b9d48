"""Where this copy of gr-afterglow has its parts."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]


def installed_blocks() -> Path | None:
    """The folder of Companion's block files. None in a checkout."""
    folders = (prefix / "share" / "gnuradio" / "grc" / "blocks" for prefix in PACKAGE.parents)
    return next((folder for folder in folders if (folder / "afterglow_sink.block.yml").exists()), None)
