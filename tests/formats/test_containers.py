"""Instruments' and other tools' containers, compressed files, what is refused, and files that change."""

import bz2
import gzip
import lzma
import struct
import tracemalloc
import zlib

import numpy as np
import pytest
from files import (
    CI16,
    PAIRS,
    SAMPLES,
    WAVS,
    blue,
    chunk,
    fmt,
    iq_tar,
    keyword,
    metadata,
    riff,
    tarred,
    write,
    wv,
    zipped,
)
from gnuradio.afterglow.formats.metadata import Flags
from gnuradio.afterglow.formats.sample_format import SampleFormat
from gnuradio.afterglow.sources.recording import Recording
from reading import check, read, read_piped
from support import damaged, script

CS16 = {"format": SampleFormat.named("cs16"), "sample_rate": 2e6}
RAW = "door_100M_2Msps.cs16"


def stored(kind, order="<", parts=2):
    """The samples, with the type's own full scale."""
    values = PAIRS[:, :parts] / 128 * (1 if kind[0] == "f" else 2.0 ** (8 * int(kind[1]) - 1))
    zero = 2.0 ** (8 * int(kind[1]) - 1) if kind[0] == "u" else 0.0
    return (values + zero).astype(order + kind).tobytes()


@pytest.mark.parametrize("orders", ["<<", ">>", "<>", "><"])
@pytest.mark.parametrize("mode", "CS")
def test_blue_in_every_type(tmp_path, orders, mode):
    for letter, kind in zip("BILXFDOUV", ("i1", "i2", "i4", "i8", "f4", "f8", "u1", "u2", "u4"), strict=True):
        data = blue(stored(kind, orders[1], 1 + (mode == "C")), (mode + letter).encode(), orders)
        recording = check(write(tmp_path / "A.TMP", data), samples=SAMPLES if mode == "C" else SAMPLES.real)
        assert recording.utc_at(0) == 1_800_000_000


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    "pairs",
    [{b"RF_FREQ": 1e8}, {b"NOTE": b"odd", b"RF_FREQ": b"100000000"}, {b"COL_RF": 9e7, b"CHAN_RF": 1e8}],
    ids=len,
)
def test_blues_centre(tmp_path, order, pairs):
    keywords = b"".join(keyword(tag, value, order) for tag, value in pairs.items())
    check(write(tmp_path / "a.cdif", blue(orders=order + "<", keywords=keywords)), center=1e8)


@pytest.mark.parametrize("given", ["a.tmp", "A.DET"])
def test_blue_with_a_detached_header(tmp_path, given):
    header = write(tmp_path / "a.tmp", blue(keywords=keyword(b"RF_FREQ", 1e8), detached=True))
    with pytest.raises(ValueError, match=r"put a\.det beside it"):
        read(header)
    write(tmp_path / "A.DET", CI16)
    check(tmp_path / given, center=1e8)


def test_blues_frames_and_a_file_cut_short(tmp_path):
    framed = blue(kind=2000, axes=(0, 1 / 49e3, 1, 100, 2, 100 / 49e3))
    assert check(write(tmp_path / "a.tmp", framed), 49e3).utc_at(0) == 1_800_000_002
    cut = blue(keywords=keyword(b"RF_FREQ", 1e8))[: 512 + 8000]
    check(write(tmp_path / "a.tmp", cut), samples=SAMPLES[:2000], note="shorter than its header")


@pytest.mark.parametrize("layout", ["complex", "real"])
@pytest.mark.parametrize("data_type", ["int8", "int16", "int32", "float32", "float64"])
def test_iq_tar_is_in_volts(tmp_path, layout, data_type):
    kind = np.dtype(data_type).str[1:]
    factor = 3 / (1 if kind[0] == "f" else 2 ** (8 * int(kind[1]) - 1))
    data = iq_tar(
        stored(kind, parts=1 + (layout == "complex")), Format=layout, DataType=data_type, ScalingFactor=factor
    )
    expected = 3 * (SAMPLES if layout == "complex" else SAMPLES.real)
    check(write(tmp_path / "a.iq.tar", data), samples=expected)
    check(tmp_path / "a.iq.tar", samples=expected, format=SampleFormat.named(f"{layout[0]}{kind[0]}{8 * int(kind[1])}"))


def test_iq_tar_in_polar_form(tmp_path):
    data = np.stack([abs(SAMPLES), np.angle(SAMPLES)], axis=1).tobytes()
    path = write(tmp_path / "a.iq.tar", iq_tar(data, Format="polar", DataType="float32", ScalingFactor=2))
    check(path, samples=2 * SAMPLES, rtol=1e-6)


def test_iq_tar_with_two_channels_a_centre_and_padding(tmp_path):
    data = np.hstack([PAIRS, 256 * PAIRS]).astype("<i2").tobytes() + bytes(80)
    user = '<RohdeSchwarz><Any><CenterFrequency unit="Hz">13250000000.000</CenterFrequency></Any></RohdeSchwarz>'
    path = write(tmp_path / "A.IQ.TAR.GZ", iq_tar(data, "w:gz", NumberOfChannels=2, UserData=user))
    check(path, center=13.25e9, note="channel 1 of 2", channel=1)


def test_integers_with_a_scale_of_their_own(tmp_path):
    recording = Recording(write(tmp_path / "a.iq.tar", iq_tar(ScalingFactor=3 / 2**15)), Flags())
    np.testing.assert_array_equal(next(recording.blocks(0, None)).samples, 3 * SAMPLES)


@pytest.mark.parametrize(
    "data",
    [
        wv(),
        wv(b"{TYPE: SMU-WV, 0}\r\n{COMMENT: 1-2:#3}{EMPTYTAG-12: #}{CLOCK:1}{}", b"\n{CLOCK: 2000000}\n"),
        wv(
            b"{TYPE:SMU-WV,123}{MARKER LIST 1:"
            + b"0:1;" * 50_000
            + b"}{CLOCK:2e6}{EMPTYTAG-70001:#"
            + bytes(70_000)
            + b"}"
        ),
    ],
    ids=["plain", "spaced, with braces among bytes", "long tags"],
)
def test_wv(tmp_path, data):
    check(write(tmp_path / "SINE_0.35MHz.WV", data))


def test_a_wvs_segments_are_captures(tmp_path):
    tags = b"{TYPE:SMU-MWV}{CLOCK:2e6}{MWV_SEGMENT_START:0,1000}{MWV_SEGMENT_CLOCK:2e6,%s}"
    recording = check(write(tmp_path / "a.wv", wv(tags % b"2e6")))
    assert [tuning.sample for tuning in recording.tunings] == [0, 1000]
    with pytest.raises(ValueError, match="sample rate changes"):
        read(write(tmp_path / "a.wv", wv(tags % b"1e6")))


@pytest.mark.parametrize(("name", "data"), [("BBD_0001.C16", CI16), ("bbd_0001.c8", stored("i1"))], ids=["C16", "C8"])
@pytest.mark.parametrize(
    "text",
    [
        b"sample_rate=2000000\r\ncenter_frequency=5800000000\r\nlatitude=-1.5\r\n",
        b"\xef\xbb\xbfcenter_frequency = 5800000000\nsample_rate=2000000",
    ],
)
def test_portapack_by_either_file(tmp_path, name, data, text):
    for path in (write(tmp_path / name, data), write(tmp_path / "BBD_0001.TXT", text)):
        check(path, center=5.8e9)


@pytest.mark.parametrize(("member", "data"), [("tmp/tmpab_1", SAMPLES.tobytes()), ("../a.complex32s", CI16)], ids=len)
def test_coco(tmp_path, member, data):
    folder = tmp_path / "folder"
    folder.mkdir()
    check(write(folder / "RTL-SDR-433_92MHz-2MSps.COCO", tarred({member: data}, "w:bz2")), center=433.92e6)
    assert len(list(tmp_path.rglob("*"))) == 2


@pytest.mark.parametrize(("end", "module"), [(".gz", gzip), (".BZ2", bz2), (".xz", lzma), ("", gzip)])
def test_compressed_files_read_as_what_they_hold(tmp_path, end, module):
    in_two_parts = module.compress(CI16[:5001]) + module.compress(CI16[5001:])
    check(write(tmp_path / (RAW + end), in_two_parts), center=1e8)
    check(write(tmp_path / f"a.wav{end}", module.compress(WAVS["kiwi"][0])))
    check(write(tmp_path / f"a.tmp{end}", module.compress(blue(keywords=keyword(b"RF_FREQ", 1e8)))), center=1e8)
    check(write(tmp_path / f"a.wv{end}", module.compress(wv())))
    for path in (write(tmp_path / f"b.sigmf-data{end}", in_two_parts), write(tmp_path / "b.sigmf-meta", metadata())):
        check(path, center=1e8)


def test_a_gzip_file_that_is_cut_short_or_corrupt(tmp_path):
    data = gzip.compress(CI16, 0)  # stored, after 15 bytes of headers
    check(write(tmp_path / f"{RAW}.gz", data[: 15 + 8000]), center=1e8, samples=SAMPLES[:2000], note="cut short")
    for name, packed in ((f"{RAW}.gz", data), ("a.iq.tar.gz", gzip.compress(iq_tar(), 0))):
        with pytest.raises(ValueError, match="CRC check failed"):
            read(write(tmp_path / name, packed[:2000] + b"flip" + packed[2004:]))


@pytest.mark.parametrize("name", [f"{RAW}.gz", "a.wav.gz", "a.iq.tar.gz"])
def test_a_compressed_file_takes_a_few_passes_and_little_memory(tmp_path, monkeypatch, name):
    class Counting(gzip.GzipFile):
        def seek(self, offset, whence=0):
            steps_back.append(offset < super().seek(0, 1) if whence == 0 else False)
            return super().seek(offset, whence)

    data = bytes(2**25)
    steps_back = []
    opened = []
    if name == "a.wav.gz":
        data = riff(fmt(), (chunk(b"kiwi", bytes(10)) + chunk(b"data", bytes(2**14))) * 2**11)
    elif name == "a.iq.tar.gz":
        data = iq_tar(data, Samples=2**23)
    path = write(tmp_path / name, gzip.compress(data, 1))
    monkeypatch.setattr(gzip, "GzipFile", lambda *arguments: opened.append(1) or Counting(*arguments))
    tracemalloc.start()
    recording = Recording(path, Flags())
    if name == "a.iq.tar.gz":
        tracemalloc.reset_peak()  # of the room for its XML, which is reserved and never touched
    count = sum(len(block.samples) for block in recording.blocks(0, None, 2**15))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 2**23 and peak < 2**23 and 0 < len(opened) + sum(steps_back) < 10


SDRIQ = struct.pack("<IQQII", 2_000_000, 10**8, 0, 16, 0)
SDRIQ += struct.pack("<I", zlib.crc32(SDRIQ))
FOREIGN = {
    "Tektronix .r3f": b"Tektronix RSA300 Data File\0",
    "Tektronix .siq": b"RSASIQHT:1024,1\r\n",
    r"\(pcap\)": bytes.fromhex("d4c3b2a1 02000400"),
    "packet capture": bytes.fromhex("a1b23c4d 00020004"),
    "pcapng": bytes.fromhex("0a0d0d0a 1c000000 4d3c2b1a"),
    "FLAC": b"fLaC\0\0\0\x22",
    "Digital RF": b"\x89HDF\r\n\x1a\n",
    "DADA": b"HEADER       DADA   # Distributed acquisition\nHDR_VERSION  1.0\n",
    "soapy_power": b"SDRFF\2",
    "zstd": b"\x28\xb5\x2f\xfd",
    "sweep log": b"2024-01-02, 03:04:05.000000, 2400000000, 2405000000, 1000000.00, 20, -69.75, -70.26\n",
    "header of text": b"Some recorder, version 2\r\nrate: 2000000\r\n",
}


@pytest.mark.parametrize("words", FOREIGN)
@pytest.mark.parametrize("flags", [{}, CS16], ids=len)
def test_what_is_not_read_is_refused_by_name(tmp_path, words, flags):
    data = FOREIGN[words] + CI16
    write(tmp_path / "b.sigmf-meta", metadata())
    files = {RAW: data, "a.wav": data, "a.bin.gz": gzip.compress(data), "b.sigmf-data": data}
    paths = [*(write(tmp_path / name, content) for name, content in files.items()), tmp_path / "b.sigmf-meta"]
    for path in (*paths, None):
        with pytest.raises(ValueError, match=words) as error:
            if path:
                read(path, **flags)
            else:
                read_piped(tmp_path / "pipe", data, **flags)
        assert "--format" not in str(error.value)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (blue(), "BLUE file, which cannot be read from a pipe"),
        (wv(), "waveform, which cannot"),
        (iq_tar(), "tar archive, which cannot"),
        (SDRIQ + CI16, "sdriq, which cannot"),
        (gzip.compress(CI16), r"compressed \(.gz\); unpack it"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_container_in_a_pipe_is_refused(tmp_path, data, words):
    with pytest.raises(ValueError, match=words):
        read_piped(tmp_path / "pipe", data, **CS16)


@pytest.mark.parametrize("data", [blue(), wv(), iq_tar(), SDRIQ + CI16], ids=["blue", "wv", "iq.tar", "sdriq"])
def test_a_header_is_skipped_whatever_the_name_and_the_flags(tmp_path, data):
    np.testing.assert_array_equal(read(write(tmp_path / "a.bin", data), **CS16)[1], SAMPLES)


def test_sigmf_metadata_can_skip_a_foreign_header(tmp_path):
    write(tmp_path / "a.sigmf-meta", metadata([{"core:header_bytes": 32}], dataset="a.r3f"))
    check(write(tmp_path / "a.r3f", FOREIGN["Tektronix .r3f"].ljust(32) + CI16))


@pytest.mark.parametrize("values", [[32, 32], [126, 125, 124], [*range(60, 120), *range(120, 60, -1)]], ids=len)
def test_printable_samples_are_no_text(tmp_path, values):
    assert len(read(write(tmp_path / "a_1Msps.cu8", bytes(values) * 1000))[1]) == 500 * len(values)


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("a.tmp", blue(axes=(0, 1, 3, 0, 0, 0)), "type 1000 and unit 3"),
        ("a.tmp", blue(kind=2000, axes=(0, 1e-6, 1, 100, 0, 1)), "no unbroken series"),
        ("a.tmp", blue(kind=3000), "type 3000"),
        ("a.tmp", blue(code=b"VF"), "format 'VF'"),
        ("a.tmp", blue()[:300], "cut short"),
        ("a.wv", wv(name=b"WWAVEFORM"), "encrypted"),
        ("a.wv", wv(b"{TYPE: WV, 0}"), "of type 'WV'"),
        ("a.wv", wv(b"{TYPE:SMU-WV}{CLOCK:2,5}"), "CLOCK tag must be a number"),
        ("a.iq.tar", iq_tar(prologue='<!DOCTYPE a [<!ENTITY b SYSTEM "b">]>', Clock="&b;"), "DOCTYPE"),
        ("a.iq.tar", iq_tar(ScalingFactor="0,5"), "ScalingFactor must be a number, not '0,5'"),
        ("a.iq.tar", iq_tar(DataType="float16"), "DataType must be"),
        ("a.iq.tar", iq_tar()[:5000], "cut short"),
        ("a.tar", tarred({"a.cs16": CI16}), "unpack it first"),
        ("a.npz", zipped({"a.npy": CI16}), "unpack it first"),
        ("a.gz", gzip.compress(gzip.compress(CI16)), "compressed"),
        ("a.vdif", CI16, "VDIF"),
        ("a.TXT", b"sample_rate=500000\r\n", "put a.C16 beside it"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_no_flag_gets_past_a_container_that_cannot_be_read(tmp_path, name, data, words):
    for flags in ({}, CS16):
        with pytest.raises(ValueError, match=words) as error:
            read(write(tmp_path / name, data), **flags)
        assert "--format" not in str(error.value)


def test_a_folder_of_digital_rf(tmp_path):
    channel = tmp_path / "ch0"
    channel.mkdir()
    write(channel / "drf_properties.h5", FOREIGN["Digital RF"])
    for folder in (tmp_path, channel):
        with pytest.raises(ValueError, match="Digital RF"):
            read(folder)


SHORT_BLUE = blue(CI16[:400], keywords=keyword(b"RF_FREQ", 1e8) + keyword(b"TC_PREC", b"1e-7"))
DAMAGED = {
    "header.tmp": (SHORT_BLUE, 64),
    "keywords.tmp": (SHORT_BLUE, None),
    "a.wv": (wv(b"{TYPE:SMU-MWV}{CLOCK:2e6}{MWV_SEGMENT_START:0,1000}{EMPTYTAG-3:#  }"), 90),
    "a.iq.tar": (iq_tar(CI16[:40], Samples=10)[:3072], None),
    "a.coco": (tarred({"tmp": SAMPLES[:100].tobytes()}, "w:bz2"), None),
    "a.cs16.gz": (gzip.compress(CI16[:400], mtime=0), None),
    "a.cs16.xz": (lzma.compress(CI16[:400]), None),
    "a.TXT": (b"sample_rate=2000000\r\ncenter_frequency=433920000\r\n", None),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_container_gives_samples_or_one_line(tmp_path, name):
    write(tmp_path / "a.C16", CI16)
    data, within = DAMAGED[name]
    for copy in damaged(data, 400, within=within):
        try:
            recording, samples = read(write(tmp_path / name, copy), sample_rate=1e6)
            assert len(samples) == recording.samples > 0
        except ValueError as error:
            assert str(error).startswith(f"{name}: ") and "\n" not in str(error)


def truncate(path):
    path.write_bytes(path.read_bytes()[:100])


def replace(path):
    write(path.with_name("new"), path.read_bytes()).replace(path)


def overwrite(path):
    with path.open("r+b") as file:
        file.write(path.read_bytes()[::-1] * 2)


@pytest.mark.parametrize(
    ("change", "word"), [(truncate, "truncated"), (replace, "replaced"), (overwrite, "overwritten")]
)
@pytest.mark.parametrize("name", [RAW, f"{RAW}.gz", "a.iq.tar"])
@pytest.mark.parametrize("begun", [False, True])
def test_a_file_that_changes_while_it_is_read(tmp_path, change, word, name, begun):
    path = write(
        tmp_path / name, {".cs16": CI16, ".gz": gzip.compress(CI16), ".tar": iq_tar()}[name[name.rfind(".") :]]
    )
    blocks = Recording(path, Flags()).blocks(0, None, 700)
    if begun:
        next(blocks)
    change(path)
    with pytest.raises(ValueError, match=f"^{name}: it was {word} while it was read$"):
        list(blocks)


def test_a_file_may_grow_or_move_while_it_is_read(tmp_path):
    path = write(tmp_path / RAW, CI16)
    blocks = Recording(path, Flags()).blocks(0, None, 700)
    count = len(next(blocks).samples)
    with path.open("ab") as file:
        file.write(CI16)
    count += len(next(blocks).samples)
    path.rename(tmp_path / "moved")
    assert count + sum(len(block.samples) for block in blocks) == len(SAMPLES)


def test_a_block_outlasts_its_file(tmp_path):
    """In a process of its own, since a mapped block would end it with SIGBUS."""
    write(tmp_path / "a_1Msps.cf32", SAMPLES.tobytes())
    source = """
        from pathlib import Path
        from files import SAMPLES
        from gnuradio.afterglow.formats.metadata import Flags
        from gnuradio.afterglow.sources.recording import Recording
        block = next(Recording(path := Path("a_1Msps.cf32"), Flags()).blocks(0, None))
        path.write_bytes(b"")
        assert (block.samples == SAMPLES).all()
    """
    script(source, cwd=tmp_path)
