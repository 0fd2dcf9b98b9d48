"""A sound card for tests: ALSA's default device, made to write into a file."""

import numpy as np


def alsa_variables(folder, has_card=True):
    """The environment in which a process plays into `folder`, or finds no device. ALSA reads it only once."""
    device = f'type file; slave.pcm {{ type null }}; file "{folder / "played.raw"}"; format raw'
    (folder / "alsa.conf").write_text(f"pcm.!default {{ {device} }}\n" if has_card else "\n")
    return {"ALSA_CONFIG_PATH": folder / "alsa.conf", "GR_CONF_AUDIO_AUDIO_MODULE": "alsa"}


def played(folder):
    """What the device has been given so far. GNU Radio takes 32-bit integers if a device offers them."""
    path = folder / "played.raw"
    return np.fromfile(path, np.int32) / 2**31 if path.exists() else np.empty(0)
