"""Writes what follows from the declared settings: the two block descriptions, and the reference's tables.

Run it with GNU Radio's Python after you change a setting or a flag. A test fails while a file is out of date.
"""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def generated_files() -> dict[str, str]:
    """The text of each file, by its path in the checkout."""
    from generators import blocks, flags_page, keywords_page

    return {
        "grc/afterglow_sink.block.yml": blocks.description(has_display=False),
        "grc/afterglow_qt_sink.block.yml": blocks.description(has_display=True),
        "docs/reference/keywords.md": keywords_page.text(),
        "docs/reference/flags.md": flags_page.text(),
    }


if __name__ == "__main__":
    sys.path.insert(0, str(ROOT / "python"))  # the checkout's package, and not an installed one
    for name, text in generated_files().items():
        (ROOT / name).write_text(text, "utf-8", newline="\n")
