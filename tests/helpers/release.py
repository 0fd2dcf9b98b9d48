"""Records what a release offers and stores, for test_releases.py.

Usage, with that release's `python` folder on PYTHONPATH: release.py tests/stored/COMMIT
Then add an every_parameter.grc, and its expected settings to the test.
"""

import contextlib
import dataclasses
import inspect
import io
import re
import sys
from pathlib import Path

import numpy as np
import yaml
from gnuradio import afterglow, gr
from gnuradio.afterglow.cli.main import main
from gnuradio.afterglow.ui import export

CHECKOUT = Path(afterglow.__file__).resolve().parents[2]


def arguments(name, function):
    yield name
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL) and each.name != "self":
            default = "" if each.default is each.empty else f" = {each.default!r}"
            yield f"{name}: {each.name}{default}" + f", number {place}" * (each.kind != each.KEYWORD_ONLY)


def python_interface():
    for module in (afterglow, afterglow.measure, afterglow.fosphor):
        for name in module.__all__:
            thing, name = getattr(module, name), f"{module.__name__.removeprefix('gnuradio.')}.{name}"
            yield from [name] if thing is afterglow.Frame else arguments(name, thing)  # users make no frames
            for member in set(dir(thing)) - set(dir(gr.sync_block)) - set(dir(tuple)):
                if not member.startswith("_"):
                    value = getattr(thing, member)
                    yield from (
                        arguments(f"{name}.{member}", value) if inspect.isfunction(value) else [f"{name}.{member}"]
                    )
    with afterglow.Analyzer(1e6) as analyzer:
        frame = analyzer.frame()
    yield from (
        f"keyword {each.name} = {getattr(frame.settings, each.name)!r}" for each in dataclasses.fields(frame.settings)
    )
    yield from (f"frame.{name}" for name in dir(frame) if not name.startswith("_"))


def flags():
    def help_of(*command):
        with contextlib.redirect_stdout(text := io.StringIO()), contextlib.suppress(SystemExit):
            main([*command, "--help"])
        return text.getvalue()

    for command in re.findall(r"^    (\w+)", help_of(), re.MULTILINE):
        usage = help_of(command).partition("\n\n")[0]
        yield from (f"afterglow {command} {flag}" for flag in re.findall(r"(?<![\w-])--?[a-z][a-z-]*", usage))


def companion_interface():
    for path in [*CHECKOUT.glob("grc/*.yml"), *CHECKOUT.glob("python/afterglow/fosphor/alias/*.yml")]:
        block = yaml.safe_load(path.read_text())
        for each in block["parameters"]:
            yield f"{block['id']}: {each['id']} = {each.get('default')}"
            yield from (f"{block['id']}: {each['id']} may be {option}" for option in each.get("options", ()))
        for side in ("inputs", "outputs"):
            yield from (f"{block['id']}: {side} {port.get('id', 'stream')}" for port in block.get(side, ()))


def interface():
    return {*python_interface(), *flags(), *companion_interface()}


def store_files(folder):
    """A capture of a burst, and the exports of its frame."""
    samples = 1e-3 * np.exp(2j * np.pi * 1e-4 * np.arange(5000) ** 2)
    samples[2000:2200] += 0.1 * np.exp(2j * np.pi * 0.25 * np.arange(200))
    trigger = afterglow.MaskTrigger([(99e6, -30), (101e6, -30)], directory=folder, pre=2e-4, post=8e-4)
    with afterglow.Analyzer(1e6, center_frequency=100e6, fft_size=64, waterfall_span=1, trigger=trigger) as analyzer:
        analyzer.feed(samples)
    (event,) = analyzer.events()
    for suffix in (".sigmf-data", ".sigmf-meta"):
        event.path.with_suffix(suffix).rename(folder / f"capture{suffix}")
    (folder / "export.csv").write_bytes(export.as_csv(analyzer.frame()))
    (folder / "export.npz").write_bytes(export.as_npz(analyzer.frame(), "A burst"))
    assert (
        main(
            ["render", f"{folder}/capture.sigmf-meta", "-o", f"{folder}/export.png", "--size=600x400", "--fft-size=64"]
        )
        == 0
    )


def three_bursts():
    """1 s at 64 kS/s: noise, and 20 ms at -20 dBFS and 8 kHz from 0.25 s, 0.5 s and 0.75 s on."""
    samples = 1e-3 * np.random.default_rng(0).standard_normal(128_000).view(complex)
    for start in (16_000, 32_000, 48_000):
        samples[start : start + 1280] += 0.1 * np.exp(2j * np.pi * 0.125 * np.arange(1280))
    return samples.astype(np.complex64)


def store_history(folder):
    """Adds `three_bursts` around 1 MHz to a history file, with their events and emissions, 10 dB lower."""
    with afterglow.Analyzer(
        64e3,
        center_frequency=1e6,
        fft_size=64,
        level_offset=-10,
        trigger=afterglow.MaskTrigger([(0, -45), (2e6, -45)]),
        detector=afterglow.EmissionDetector(),
        history_file=afterglow.HistoryFile(folder / "history.afterglow", interval=0.1),
    ) as analyzer:
        analyzer.feed(three_bursts())


def store_keys(folder):
    """These keys guard nothing, and are for the test alone."""
    for name in ("test-sensor", "test-viewer"):
        assert main(["keys", str(folder / name)]) == 0


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir(exist_ok=True)
    (folder / "interface.txt").write_text("".join(f"{line}\n" for line in sorted(interface())))
    manual = "".join(page.read_text() for page in [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/**/*.md"))])
    python, shell = ("".join(re.findall(rf"(?s)```{kind}\n.*?```\n", manual)) for kind in ("python", "sh"))
    commands = "".join(re.findall(r"(?m)^(?:.* \| )?(afterglow .*\n)", shell))
    (folder / "snippets.md").write_text(f"{python}```sh\n{commands}```\n")
    store_files(folder)
    store_history(folder)
    store_keys(folder)
