"""Reads the pages of reports."""

import shutil
import subprocess

import pytest


def text_of(path):
    """The text of a PDF file, which must have one page."""
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    text = subprocess.check_output(["pdftotext", "-layout", path, "-"], text=True)
    assert text.count("\f") == 1
    return text.replace("\N{MINUS SIGN}", "-")
