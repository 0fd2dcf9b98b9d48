"""Telling a driver's backlog from its losses, on a clock that the tests move."""

import numpy as np
import pytest
from gnuradio.afterglow.sources.radio_lag import LagMeter
from pytest import approx

RATE = 2e6
BUFFER = 2**15


class Driver:
    """A radio and its driver's queue, which a meter follows."""

    def __init__(self, start_delay=0.1, queue=None, ppm=0):
        self.now = start_delay
        self.rate = RATE * (1 + ppm / 1e6)
        self.held = 0.0  # samples
        self.delivered = 0
        self.meter = LagMeter(RATE, BUFFER, queue, now=0)
        self._random = np.random.default_rng(0)

    def run(self, seconds, speed=10.0, losing=0.0):
        """The computer reads at most `speed` times as fast as the radio sends, and a share of the samples is lost."""
        end = self.now + seconds
        allowance = 0.0
        while self.now < end:
            pause = self._random.uniform(0.002, 0.02)
            self.now += pause
            self.held += pause * self.rate * (1 - losing)
            allowance = min(allowance, BUFFER) + pause * self.rate * speed
            taken = int(min(self.held, allowance) // BUFFER * BUFFER)
            allowance -= taken
            self.held -= taken
            self.delivered += taken
            if taken:
                self.meter.note(self.now, self.delivered)

    @property
    def excess(self):
        """Seconds by which the meter's backlog is more than the true one. A retune allows for one buffer less."""
        return (self.meter.backlog(self.now, self.delivered) - self.held) / self.rate

    def assert_backlog_is_known(self):
        assert -BUFFER / self.rate <= self.excess < 0.02


def test_one_loss_is_counted_and_delays_no_later_step():
    driver = Driver()
    driver.run(2)
    driver.run(1, losing=1)
    driver.run(1.5)
    assert (driver.meter.losses, driver.meter.lost_seconds) == (1, approx(1, abs=0.03))
    driver.assert_backlog_is_known()


@pytest.mark.parametrize(("share", "max_excess"), [(0.005, 0.02), (0.05, 0.1), (0.4, 2.0)])
def test_a_steady_loss_is_counted_and_adds_up_to_no_backlog(share, max_excess):
    driver = Driver()
    driver.run(200, losing=share)
    assert driver.meter.lost_seconds == approx(200 * share, rel=0.1)
    assert -BUFFER / RATE <= driver.excess <= max_excess


@pytest.mark.parametrize(("seconds", "speed"), [(1.5, 0), (3, 0.5), (5, 0.8)])
def test_a_busy_computer_is_a_backlog_and_no_loss(seconds, speed):
    driver = Driver()
    driver.run(2)
    for _ in range(3):
        driver.run(seconds, speed)
        assert driver.held > 0.9 * RATE
        driver.assert_backlog_is_known()
        driver.run(5, speed=1.5)
        driver.assert_backlog_is_known()
    assert driver.meter.losses == 0


@pytest.mark.parametrize("ppm", [-150, 150])
def test_a_crystals_drift_is_no_loss(ppm):
    driver = Driver(ppm=ppm)
    driver.run(1000)
    assert driver.meter.losses == 0
    driver.assert_backlog_is_known()


@pytest.mark.parametrize("rate", [250e3, 8e6])
def test_a_new_rate_is_no_loss_and_keeps_the_backlog(rate):
    driver = Driver(queue=2**22)
    driver.run(10)
    driver.run(0.3, speed=0)
    driver.meter.change_rate(rate, driver.now, driver.delivered)
    driver.rate = rate
    driver.assert_backlog_is_known()
    driver.run(3)
    assert driver.meter.losses == 0
    assert -BUFFER / rate <= driver.excess < 0.02


@pytest.mark.parametrize(("start_delay", "queue", "delay"), [(0.3, None, 0.3), (4, None, 1), (0.3, 2**22, 0)])
def test_a_slow_start_is_taken_for_a_delay_unless_the_driver_is_known_to_have_none(start_delay, queue, delay):
    driver = Driver(start_delay, queue)
    driver.run(0.1)
    assert driver.excess == approx(min(start_delay, 2), abs=0.02)
    driver.run(3)
    assert driver.meter.delay / RATE == approx(delay, abs=0.02) and driver.meter.losses == 0
