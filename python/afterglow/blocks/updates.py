"""What a display is told of a worker's analysis."""

from ..frame_queue import Update
from .supervisor import Supervisor


def display_update(supervisor: Supervisor, remark: str = "") -> Update:
    """For the worker's thread."""
    engine, notice = supervisor.engine, supervisor.problem
    if target := supervisor.building:
        notice = f"Building the kernels for {target[1]} points…"
    if engine is None:
        return Update(notice=notice)
    frame = engine.frame()
    if not (notice or frame._history.runs):
        notice = "Waiting for samples"
        if count := engine.sample - engine.first_sample:
            notice = f"Too few samples for a spectrum: {count} of {frame.settings.fft_size}"
    if not notice and frame.settings.trigger and (problem := frame._triggered.problem):
        notice = problem[0].upper() + problem[1:]
    return Update(frame, engine.pipeline.device.name, notice, engine.utc_origin, remark)
