"""An analyser and a sensor that are put together from their parts, so that a test can use those parts too."""

from contextlib import contextmanager

import numpy as np
from gnuradio.afterglow.core.samples import SampleBlock
from gnuradio.afterglow.remote.link import Link
from gnuradio.afterglow.remote.sensor import Sensor
from gnuradio.afterglow.runtime.adapter import Adapter
from gnuradio.afterglow.runtime.session import Session
from gnuradio.afterglow.runtime.settings import SessionSettings


class SessionAnalyzer(Adapter):
    """Like an `Analyzer`, but with a `session` that gives updates and takes whole blocks."""

    def __init__(self, sample_rate, **settings):
        self.session = Session(SessionSettings(sample_rate=sample_rate, **settings)).open()
        super().__init__(self.session)

    def feed(self, samples):
        self.session.feed(SampleBlock(np.asarray(samples)))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.session.stop()


@contextmanager
def sensor_and_link(address):
    """Yields what `connect` returns, and its link, which can ask what a `Sensor` never would."""
    link = Link(address, max_bit_rate=None, key=None, sensor_key=None, input=0, timeout=30)
    with Sensor(link) as sensor:
        yield sensor, link
