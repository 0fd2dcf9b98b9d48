"""Makes each of the pipeline's calls to OpenCL fail in turn. It may hang, so a test runs it as a program."""

import contextlib
import dataclasses
import logging
import sys
import tempfile

import pyopencl as cl
import pytest
from gnuradio import afterglow, blocks, gr
from gnuradio.afterglow import opencl
from gnuradio.afterglow.opencl import program
from support import flat, next_update, tone, wait_until

CAUSE = "INVALID_BUFFER_SIZE"
FUNCTIONS = (
    "Context CommandQueue Buffer Kernel enqueue_copy enqueue_fill_buffer enqueue_map_buffer enqueue_nd_range_kernel"
)
METHODS = {"Program": "build", "CommandQueue": "finish flush", "Event": "wait", "Kernel": "set_arg _set_arg_buf"}

device = dataclasses.replace(opencl.candidates()[0], shape=sys.argv[1])
opencl.candidates = lambda _: [device]
context, real_buffer = cl.Context([device.handle]), cl.Buffer
sites, doomed, records = {}, set(), []
logging.getLogger("gnuradio.afterglow").addHandler(handler := logging.Handler())
handler.emit = records.append


def spied(name, real):
    """A site is a call, and the line outside of program.py that it is made for."""

    def call(*arguments, **keywords):
        frame = sys._getframe(1)
        if "afterglow" in frame.f_globals["__name__"]:
            while frame.f_code.co_filename.endswith("program.py"):
                frame = frame.f_back
            sites[site := (name, frame.f_globals["__name__"], frame.f_lineno)] = None
            if site in doomed:
                doomed.clear()
                real_buffer(context, 0, 0)  # raises a real error
        return real(*arguments, **keywords)

    return call


class SpiedOpenCL:
    def __getattr__(self, name):
        return spied(name, getattr(cl, name)) if name in FUNCTIONS.split() else getattr(cl, name)


def spy():
    from gnuradio.afterglow.opencl import cpu, upload

    program.cl = cpu.cl = upload.cl = SpiedOpenCL()
    for owner, names in METHODS.items():
        for name in names.split():
            setattr(getattr(cl, owner), name, spied(name, getattr(getattr(cl, owner), name)))


def sites_of(work):
    sites.clear()
    work()
    return list(sites)


def stream(sink):
    """Returns once all of the stream has got through."""
    flowgraph = gr.top_block()
    flowgraph.connect(blocks.vector_source_c(tone(4096, 0.25).tolist(), True), blocks.head(8, 300_000), sink)
    sink.set_window("hann" if sink.settings.window != "hann" else "hamming")
    sink.set_trigger(flat(-30, directory=folder))
    flowgraph.run()
    with contextlib.suppress(RuntimeError):
        sink.frame()  # waits for the backlog


def feed(analyzer):
    with analyzer:
        for _ in range(6):  # enough to reuse a buffer for uploads
            analyzer.feed(tone(70_000, 0.25))
        analyzer.reset()
        analyzer.feed(tone(70_000, 0.25))


def at_start():
    def start(make):
        if not doomed or next(iter(doomed))[0] in ("Context", "build"):
            program.forget_contexts()
        return make(1e6)

    found = sites_of(lambda: start(afterglow.sink_c))
    for site in found:
        doomed.add(site)
        with pytest.raises(RuntimeError, match=CAUSE):
            start(afterglow.sink_c)
        doomed.add(site)
        stream(sink := start(afterglow.qt_sink_c))
        assert CAUSE in next_update(sink).problem, site
    return found


def in_mid_run():
    analyzer = afterglow.Analyzer(1e6, trigger=flat(-30))
    found = sites_of(lambda: feed(analyzer))
    for site in found:
        analyzer = afterglow.Analyzer(1e6, trigger=flat(-30))
        doomed.add(site)
        with pytest.raises(RuntimeError, match=CAUSE):
            feed(analyzer)
        with pytest.raises(RuntimeError, match=CAUSE):
            analyzer.frame()

    sink = afterglow.qt_sink_c(1e6)
    in_blocks = sites_of(lambda: stream(sink))
    for site in in_blocks:
        sink = afterglow.qt_sink_c(1e6)
        records.clear()
        doomed.add(site)
        wait_until(lambda: not doomed, step=lambda sink=sink: stream(sink))
        assert [CAUSE in record.getMessage() for record in records] == [True], site
        assert CAUSE in next_update(sink).problem, site
        stream(sink)
        assert abs(sink.frame().live[768]) < 0.01, site
    return found + in_blocks


spy()
with tempfile.TemporaryDirectory() as folder:
    found = set({"start": at_start, "run": in_mid_run}[sys.argv[2]]())
print(len(found), *sorted({name for name, _, _ in found}))
