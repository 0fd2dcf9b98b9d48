"""Make a pair of keys for a sensor or a viewer. The secret one can be read by its owner alone."""

import argparse

from . import flags

EXAMPLE = "afterglow keys roof"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name",
        nargs="?",
        default=".",
        type=flags.path,
        metavar="NAME",
        help="writes NAME.key and NAME.key_secret; a folder gets the name afterglow",
    )


def run(options: argparse.Namespace) -> None:
    from ..remote.keys import PUBLIC, SECRET, create_keys

    stem = options.name.with_suffix("") if options.name.suffix in (PUBLIC, SECRET) else options.name
    public, secret = create_keys(stem / "afterglow" if stem.is_dir() else stem)
    print(f"Public key, for the other side: {public}\nSecret key, which stays here: {secret}")
