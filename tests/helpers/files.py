"""Recordings, written from their layouts."""

import io
import json
import struct
import tarfile
import zipfile

import numpy as np
import sigmf
from support import tone

PAIRS = np.random.default_rng(0).integers(-128, 128, (3001, 2))
SAMPLES = (PAIRS @ [1, 1j] / 128).astype(np.complex64)
CI16 = (256 * PAIRS).astype("<i2").tobytes()
NAME = "test_100M_1000k.cf32"


def write(path, data):
    path.write_bytes(data)
    return path


def metadata(captures=({"core:frequency": 1e8},), **about):
    about = {"datatype": "ci16_le", "sample_rate": 2e6, "version": "1.2.0"} | about
    about = {f"core:{key}": value for key, value in about.items() if value is not None}
    captures = [{"core:sample_start": 0} | capture for capture in captures]
    return json.dumps({"global": about, "captures": captures, "annotations": []}, indent=1).encode()


def chunk(name, data, size=None):
    return name + struct.pack("<I", len(data) if size is None else size) + data + bytes(len(data) % 2)


def fmt(tag=1, channels=2, bits=16, more=b""):
    frame = channels * bits // 8
    return chunk(b"fmt ", struct.pack("<HHIIHH", tag, channels, 2_000_000, 2_000_000 * frame, frame, bits) + more)


def riff(*chunks, magic=b"RIFF"):
    return chunk(magic, b"WAVE" + b"".join(chunks))


AUXI = chunk(b"auxi", bytes(32) + struct.pack("<I", 4_000_000_000))
XML = '<?xml version="1.0"?><Definition RadioCenterFreq="5800000000" SampleRate="2000000"/>'
GUID = struct.pack("<HHI", 22, 32, 3) + b"\3\0" + bytes(14)
KIWI = b"".join(chunk(b"kiwi", bytes(10)) + chunk(b"data", CI16[n : n + 2048]) for n in range(0, len(CI16), 2048))
DS64 = chunk(b"ds64", struct.pack("<QQQI", 0, len(CI16), len(PAIRS), 0))
WAVS = {
    "auxi after odd chunks": (riff(chunk(b"JUNK", b"odd"), fmt(), chunk(b"data", CI16), AUXI), 4e9, None),
    "xml": (riff(fmt(), chunk(b"auxi", XML.encode("utf-16-le")), chunk(b"data", CI16)), 5.8e9, None),
    "float": (riff(fmt(3, bits=32), chunk(b"data", SAMPLES.tobytes())), 0, None),
    "extensible": (riff(fmt(0xFFFE, bits=32, more=GUID), chunk(b"data", SAMPLES.tobytes())), 0, None),
    "rf64": (riff(DS64, fmt(), chunk(b"data", CI16, 2**32 - 1), chunk(b"LIST", b"INFO"), magic=b"RF64"), 0, None),
    "kiwi": (riff(fmt(), KIWI), 0, None),
    "tagged": (riff(fmt(), chunk(b"data", CI16)) + b"TAG" + bytes(125), 0, None),
    "streamed": (riff(fmt(), chunk(b"data", CI16, 2**32 - 1)), 0, None),
    "size left at 0": (riff(fmt(), chunk(b"data", CI16, 0)), 0, "never finished"),
    "size behind": (riff(fmt(), chunk(b"data", CI16, 4000)), 0, "never finished"),
    "cut": (riff(fmt(), chunk(b"data", CI16, 10**6)), 0, "shorter than"),
    "two tuners": (
        riff(fmt(channels=4), chunk(b"data", np.hstack([256 * PAIRS, PAIRS]).astype("<i2").tobytes())),
        0,
        "of 2",
    ),
}


def tarred(members, mode="w"):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=mode) as tar:
        for name, data in members.items():
            (member := tarfile.TarInfo(name)).size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def keyword(tag, value, order="<"):
    letter, value = (b"A", value) if isinstance(value, bytes) else (b"D", struct.pack(order + "d", value))
    padding = -(len(value) + len(tag)) % 8
    rest = 8 + len(tag) + padding
    return struct.pack(order + "ihbc", rest + len(value), rest, len(tag), letter) + value + tag + bytes(padding)


def blue(data=CI16, code=b"CI", orders="<<", keywords=b"", kind=1000, axes=(0, 5e-7, 1, 0, 0, 0), detached=False):
    """It begins at 2027-01-15T08:00:00Z. Its samples are padded with bytes that are none."""
    body = b"" if detached else data + b"\x7f" * (-len(data) % 512)
    header = b"BLUE" + b"".join(b"EEEI" if order == "<" else b"IEEE" for order in orders)
    places = 1 + len(body) // 512, len(keywords), 512 * (not detached), len(data)
    header += struct.pack(orders[0] + "i8x2i2di2s2xd", detached, *places, kind, code, 2_431_152_000)
    return (header.ljust(256, b"\0") + struct.pack(orders[0] + "2d2i2d", *axes)).ljust(512, b"\0") + body + keywords


def iq_tar(data=CI16, mode="w", prologue="", **changes):
    tags = {"Samples": len(PAIRS), "Clock": "2e+006", "Format": "complex", "DataType": "int16"}
    tags |= {"ScalingFactor": 2**-15, "DataFilename": "File.complex.1ch.int16"} | changes
    body = "".join(f"  <{tag}>{value}</{tag}>\r\n" for tag, value in tags.items() if value is not None)
    xml = f'<?xml version="1.0" encoding="UTF-8"?>{prologue}<RS_IQ_TAR_FileFormat>{body}</RS_IQ_TAR_FileFormat>'
    return tarred({"File.complex.1ch.int16": data, "preview.xslt": b"<xsl/>", "File.xml": xml.encode()}, mode)


def wv(before=b"{TYPE:SMU-WV}{CLOCK:0.2e+07}", after=b"", name=b"WAVEFORM"):
    return before + b"{%s-%d:#%s}" % (name, len(CI16) + 1, CI16) + after


def retuned(folder):
    np.concatenate([tone(20_000, 0.25, -10), tone(20_000, 0.25, -20)]).tofile(folder / "scan.sigmf-data")
    captures = [{"core:frequency": 1e8, "core:datetime": "2027-01-15T08:00:00Z"}]
    captures.append({"core:frequency": 2e8, "core:sample_start": 20_000})
    return write(folder / "scan.sigmf-meta", metadata(captures, datatype="cf32_le"))


def validated(path):
    file = sigmf.fromfile(path)
    file.validate()
    return file
