"""Our work in a user's process never calls on OpenBLAS's threads, since a fork would strand it among them."""

from support import HELPERS, script


def test_nothing_that_runs_in_the_background_starts_the_threads_of_blas():
    """A fork ends those threads, and the next threaded call starts them again, which is how it shows."""
    source = f"""
        import itertools, os, sys
        sys.path.insert(0, {str(HELPERS)!r})
        import modulated
        import numpy as np
        from gnuradio import afterglow
        from gnuradio.afterglow.sources import scene
        from gnuradio.afterglow.ui.bursts import band_series
        from gnuradio.afterglow.core.update import Parts

        random = np.random.default_rng(0)
        times = np.arange(2**20)
        samples = sum(0.3**n * np.exp(1j * (0.3 + 0.2 * n) * times) for n in range(8))
        samples = (samples + 1e-4 * modulated.noise(random, len(times))).astype(np.complex64)
        with afterglow.Analyzer(1e6, fft_size=4096) as analyzer:
            analyzer.feed(samples)
            frame = analyzer.frame()
            rows = max(analyzer._session.update(Parts.ALL).waterfall.groups, key=lambda group: len(group.starts))
        cuts = [
            afterglow.Cut(modulated.drawn(maker, [0, kind], symbols=(1500, 2000)).samples, 1.0, 0.0, 0.0)
            for kind, maker in enumerate(modulated.MAKERS.values())
        ]
        work = {{
            "describing": lambda: [cut.describe() for cut in cuts],
            "peaks": lambda: afterglow.measure.peaks(frame),
            "spurs": lambda: afterglow.measure.spurs(frame),
            "phase noise": lambda: afterglow.measure.phase_noise(afterglow.Cut(samples, 1e6, 0.0, 0.0), [100, 1e4]),
            "a band's bursts": lambda: band_series(rows, -4e5, 4e5),
            "the demo": lambda: list(itertools.islice(scene.arrays(), 3)),
        }}
        import scipy.linalg  # which may bring a BLAS of its own, with threads

        for name, do in work.items():
            os.waitpid(os.fork() or os._exit(0), 0)
            before = set(os.listdir("/proc/self/task"))
            do()
            if set(os.listdir("/proc/self/task")) - before:
                print(name)
    """
    assert script(source, OPENBLAS_NUM_THREADS=2).splitlines() == []
