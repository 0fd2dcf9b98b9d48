"""Where this copy of gr-afterglow has its files."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]


def installed_blocks() -> Path | None:
    """The folder of Companion's block files. None in a checkout."""
    for prefix in PACKAGE.parents:
        folder = prefix / "share" / "gnuradio" / "grc" / "blocks"
        if (folder / "afterglow_sink.block.yml").exists():
            return folder
    return None
