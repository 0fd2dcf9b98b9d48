"""Reading recordings. Files are written by their own tools where those are at hand, and else from their layouts."""

import gzip
import itertools
import json
import pickle
import struct
import wave

import numpy as np
import pmt
import pytest
import sigmf
from files import CI16, PAIRS, SAMPLES, WAVS, chunk, fmt, metadata, riff, tarred, write, zipped
from gnuradio import blocks, gr
from gnuradio.afterglow.core import quantities
from gnuradio.afterglow.formats import wav
from gnuradio.afterglow.formats.file import in_memory
from gnuradio.afterglow.formats.names import read_name
from gnuradio.afterglow.formats.sample_format import SampleFormat
from reading import check, read, read_piped
from streams import rx_time, tag
from support import damaged

CI24 = (PAIRS * 2**16).astype("<i4").tobytes()
WIDE = [f"{kind}_{order}" for kind in ("f32", "f64", "i32", "i16", "u32", "u16") for order in ("le", "be")]


@pytest.mark.parametrize("datatype", ["".join(parts) for parts in itertools.product("cr", [*WIDE, "i8", "u8"])])
@pytest.mark.parametrize("channels", [1, 3])
def test_every_datatype_reads_as_the_sigmf_library_reads_it(tmp_path, datatype, channels):
    random = np.random.default_rng(1)
    kind = np.dtype(sigmf.sigmffile.dtype_info(datatype)["component_dtype"])
    data = random.normal(size=6000).astype(kind).tobytes() if kind.kind == "f" else random.bytes(24_000)
    write(tmp_path / "a.sigmf-data", data)
    meta = write(tmp_path / "a.sigmf-meta", metadata(datatype=datatype, num_channels=channels))
    expected = sigmf.fromfile(meta).read_samples().reshape(-1, channels)[:, -1]
    if datatype == "cu8":
        expected = expected + (0.6 + 0.6j) / 128
    np.testing.assert_allclose(read(meta, channel=channels - 1)[1], expected, atol=2e-7)


@pytest.mark.parametrize("given", ["Bob's 1.5 é.SIGMF-DATA", "Bob's 1.5 é.Sigmf-Meta", "Bob's 1.5 é", "Bob's 1.5 é."])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_pair_by_either_file_or_its_stem(tmp_path, given, encoding):
    write(tmp_path / "Bob's 1.5 é.SIGMF-DATA", CI16)
    text = metadata(author="X").decode().replace("X", "é").replace("\n", "\r\n")
    write(tmp_path / "Bob's 1.5 é.Sigmf-Meta", text.encode(encoding))
    check(tmp_path / given, center=1e8)


@pytest.mark.parametrize("given", ["a.iq", "a.sigmf-meta"])
def test_metadata_beside_a_raw_file(tmp_path, given):
    write(tmp_path / "a.iq", CI16)
    write(tmp_path / "a.png", b"picture")
    write(tmp_path / "a.sigmf-meta", metadata())
    check(tmp_path / given, center=1e8)


def test_a_foreign_dataset_with_headers_and_several_captures(tmp_path):
    write(tmp_path / "other.bin", b"H" * 7 + CI16[:4000] + b"h" * 10 + CI16[4000:] + b"end")
    captures = [
        {"core:sample_start": 50, "core:header_bytes": 7, "core:datetime": "2027-01-15T09:00:00.123456789+01:00"},
        {"core:sample_start": 1050, "core:header_bytes": 10, "core:frequency": 5e6},
        {"core:sample_start": 2050, "core:frequency": 6e6},
    ]
    meta = write(tmp_path / "a.sigmf-meta", metadata(captures, dataset="other.bin", trailing_bytes=3, offset=50))
    recording = check(meta, center=5e6)
    assert [tuning[:2] for tuning in recording.tunings] == [(0, 5e6), (1000, 5e6), (2000, 6e6)]
    assert recording.utc_at(2500) == pytest.approx(1_800_000_000.124707, abs=1e-6)
    assert [block.position for block in recording.blocks(0, None, 700)] == [0, 700, 1000, 1700, 2000, 2700]


def test_a_first_capture_that_begins_late_holds_from_the_start(tmp_path):
    write(tmp_path / "a.sigmf-data", CI16)
    late = {"core:sample_start": 2000, "core:frequency": 5e6, "core:datetime": "2027-01-15T08:00:00Z"}
    (tuning,) = check(write(tmp_path / "a.sigmf-meta", metadata([late])), center=5e6).tunings
    assert tuning.utc == pytest.approx(1_800_000_000 - 0.001, abs=1e-6)


@pytest.mark.parametrize(("meta", "note"), [(metadata(datatype="int16"), None), (b"{,", "left aside")])
def test_flags_get_past_bad_metadata(tmp_path, meta, note):
    write(tmp_path / "a.sigmf-meta", meta)
    with pytest.raises(ValueError, match="pass --format"):
        path = write(tmp_path / "a.iq", CI16)
        read(path)
    check(path, center=1e8, note=note, format=SampleFormat.named("cs16"), sample_rate=2e6, center_frequency=1e8)


def archive(mode="w"):
    members = {"x/._b.sigmf-meta": b"mac", "x/b.sigmf-meta": metadata(), "x/samples.sigmf-data": CI16}
    return zipped(members) if mode == "zip" else tarred(members, mode)


@pytest.mark.parametrize(("end", "mode"), [("", "w"), (".gz", "w:gz"), (".XZ", "w:xz"), (".zip", "zip")])
def test_an_archive_is_read_in_place(tmp_path, end, mode):
    check(write(tmp_path / f"a.SigMF{end}", archive(mode)), center=1e8)
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("kind", WAVS)
def test_wav(tmp_path, kind):
    data, center, note = WAVS[kind]
    check(write(tmp_path / "A.WAV", data), center=center, note=note)


@pytest.mark.parametrize("kind", WAVS)
def test_wav_through_a_pipe(tmp_path, kind):
    np.testing.assert_array_equal(read_piped(tmp_path / "pipe", WAVS[kind][0]), SAMPLES)
    for copy in damaged(WAVS[kind][0], 30, within=120):
        try:
            assert len(read_piped(tmp_path / "pipe", copy)) < len(copy)
        except ValueError as error:
            assert str(error).startswith("pipe: ") or "at least one array" in str(error)  # no samples at all


@pytest.mark.parametrize("width", [1, 2, 3, 4])
@pytest.mark.parametrize("channels", [1, 2])
def test_wav_from_the_standard_library(tmp_path, width, channels):
    zero = 2**31 if width == 1 else 0
    words = (PAIRS[:, :channels] * 2**24 + zero).astype("<u4")
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((channels, width, 48_000, 0, "NONE", ""))
        file.writeframes(words.reshape(-1, 1).view(np.uint8)[:, 4 - width :].tobytes())
    offset = (0.6 + 0.6j) / 128 if width == 1 else 0
    expected = SAMPLES.real if channels == 1 else SAMPLES + offset
    np.testing.assert_allclose(read(tmp_path / "a.wav")[1], expected, atol=1e-7)


def test_a_wav_whose_size_has_wrapped(tmp_path):
    with (tmp_path / "a.wav").open("wb") as file:
        file.write(riff(fmt(), chunk(b"data", b"", len(CI16))))
        file.seek(2**32, 1)  # a hole, which takes no room
        file.write(CI16)
    recording, got = read(tmp_path / "a.wav", 2**30)
    assert recording.samples == 2**30 + len(SAMPLES) and np.array_equal(got, SAMPLES)


def test_regular_chunks_take_no_memory():
    data = riff(fmt(), (chunk(b"kiwi", bytes(10)) + chunk(b"data", bytes(8))) * 5000)
    extents = wav.read_wav(in_memory(data)).extents
    assert extents.size == 40_000
    assert len(pickle.dumps(extents)) < 300  # about what one piece takes


def file_meta(path, detached, shorts=False, more_tags=()):
    tags = [rx_time(0, 1_800_000_000, 0.5), tag(0, "rx_freq", pmt.from_double(1e8)), *more_tags]
    tags.append(tag(2100, "rx_freq", pmt.from_long(2_000_000)))
    source = blocks.vector_source_c(SAMPLES.tolist(), False, 1, tags)
    size = 8
    kind = blocks.GR_FILE_FLOAT
    if shorts:
        source = blocks.vector_source_s((256 * PAIRS).ravel().tolist(), False, 2, tags)
        size = 4
        kind = blocks.GR_FILE_SHORT
    sink = blocks.file_meta_sink(size, str(path), 2e6, 1, kind, True, 1000, pmt.make_dict(), detached)
    flowgraph = gr.top_block()
    flowgraph.connect(source, sink)
    flowgraph.run()
    sink.close()
    return path


@pytest.mark.parametrize("detached", [False, True])
@pytest.mark.parametrize("shorts", [False, True])
def test_gnu_radios_file_meta_sink(tmp_path, detached, shorts):
    recording = check(file_meta(tmp_path / "a.cf32", detached, shorts), center=1e8)
    assert [tuning[:2] for tuning in recording.tunings] == [(0, 1e8), (2100, 2e6)]
    assert recording.utc_at(0) == 1_800_000_000.5
    if detached:
        check(tmp_path / "a.cf32.hdr", center=1e8)


def test_a_new_time_in_a_file_meta_sinks_file_begins_a_capture(tmp_path):
    recording = check(file_meta(tmp_path / "a.dat", False, more_tags=[rx_time(1500, 1_800_000_007, 0.25)]), center=1e8)
    assert [tuning[:2] for tuning in recording.tunings] == [(0, 1e8), (1500, 1e8), (2100, 2e6)]
    assert recording.utc_at(1500) == 1_800_000_007.25


def test_a_file_meta_sinks_rate_is_never_taken_for_samples_of_another(tmp_path):
    tagged = file_meta(tmp_path / "a.dat", False, more_tags=[tag(0, "rx_rate", pmt.from_double(5e5))])
    check(tagged, 5e5, center=1e8)
    changing = file_meta(tmp_path / "b.dat", False, more_tags=[tag(1500, "rx_rate", pmt.from_double(5e5))])
    with pytest.raises(ValueError, match="from 2 MS/s to 500 kS/s; pass --capture N"):
        read(changing)
    recording = check(changing, 5e5, center=1e8, note="changes on the way", sample_rate=5e5)
    assert [tuning.sample for tuning in recording.tunings] == [0, 1500, 2100]


def test_a_file_meta_sink_that_was_killed(tmp_path):
    data = file_meta(tmp_path / "a.dat", False).read_bytes()
    before, key, after = data.rpartition(b"bytes\x0b")
    check(write(tmp_path / "a.dat", before + key + bytes(8) + after[8:]), center=1e8, note="never finished")


def test_a_file_meta_header_that_contradicts_itself(tmp_path):
    data = file_meta(tmp_path / "a.dat", False).read_bytes().replace(b"size\3\0\0\0\x08", b"size\3\0\0\0\4")
    check(write(tmp_path / "a.dat", data), center=1e8, note="items of 4 bytes are not one cf32_le")


def test_a_name_that_repeats_the_rate_gives_no_centre(tmp_path):
    check(write(tmp_path / "iq_2MHz.wav", WAVS["float"][0]))


def test_sdrangel(tmp_path):
    header = struct.pack("<IQQIII", 2_000_000, 5_800_000_000, 0, 24, 0, 0)
    check(write(tmp_path / "a.sdriq", header + CI24), center=5.8e9)


@pytest.mark.parametrize(
    ("datatype", "rx_bits", "data"),
    [("ci32_le", 24, CI24), ("ci32_le", 16, CI24), ("ci16_le", 24, CI16), ("ci8", 24, PAIRS.astype("i1").tobytes())],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_sdrangels_sigmf_fills_24_bits_of_32(tmp_path, datatype, rx_bits, data):
    write(tmp_path / "a.sigmf-data", data)
    about = {"core:datatype": datatype, "core:sample_rate": 48e3, "sdrangel:rx_bits": rx_bits}
    captures = [{"core:frequency": 1e8, "core:length": 5, "sdrangel:sample_rate": 2e6}]
    meta = write(tmp_path / "a.sigmf-meta", json.dumps({"global": about, "captures": captures}).encode())
    check(meta, center=1e8)
    check(meta, center=1e8, format=SampleFormat.named(datatype))


def test_captures_of_different_rates_need_the_flag(tmp_path):
    write(tmp_path / "a.sigmf-data", CI16)
    captures = [{"sdrangel:sample_rate": 2e6}, {"sdrangel:sample_rate": 1e6, "core:sample_start": 1000}]
    with pytest.raises(ValueError, match="changes on the way, from 2 MS/s to 1 MS/s; pass --capture"):
        meta = write(tmp_path / "a.sigmf-meta", metadata(captures))
        read(meta)
    check(meta, 1e6, note="changes on the way", sample_rate=1e6)


@pytest.mark.parametrize("time", ["T09:30:00+0130", " 07:00:00.0-01", "t08:00:00z", "T08:00:00 UTC", " at eight"])
def test_a_date_is_read_or_mentioned(tmp_path, time):
    write(tmp_path / "a.sigmf-data", CI16)
    meta = write(tmp_path / "a.sigmf-meta", metadata([{"core:datetime": "2027-01-15" + time}]))
    note, utc = ("no ISO 8601 time", None) if "eight" in time else (None, 1_800_000_000)
    assert check(meta, note=note).utc_at(0) == utc


def test_a_later_capture_needs_its_start(tmp_path):
    write(tmp_path / "a.sigmf-data", CI16)
    captures = [{"core:frequency": 1e8}, {"core:frequency": 2e8, "core:sample_start": None}]
    with pytest.raises(ValueError, match=r"capture 1 .* no core:sample_start"):
        read(write(tmp_path / "a.sigmf-meta", metadata(captures)))


def test_millions_of_captures_are_refused_unparsed(tmp_path):
    write(tmp_path / "a.sigmf-data", CI16)
    never_closed = b'{"global": {}, "captures": [' + b"{}," * 2_000_000
    with pytest.raises(ValueError, match="more captures and annotations than the limit of 500,000"):
        read(write(tmp_path / "a.sigmf-meta", never_closed))


@pytest.mark.parametrize("detached", [False, True])
def test_a_file_meta_sinks_file_can_be_compressed(tmp_path, detached):
    path = file_meta(tmp_path / "a.dat", detached)
    packed = write(tmp_path / "a.dat.gz", gzip.compress(path.read_bytes()))
    path.unlink()
    check(packed, center=1e8)


def test_flags_beat_the_header_which_beats_the_name(tmp_path):
    path = write(tmp_path / "g001_433.92M_250k.wav", WAVS["auxi after odd chunks"][0])
    check(path, center=4e9, note="its name says 433.92 MHz")
    swapped = (SAMPLES.imag + 1j * SAMPLES.real).astype(np.complex64)
    recording = check(path, 5, 0, swapped, sample_rate=5, center_frequency=0, swap_iq=True)
    assert recording.notes == [
        "ci16_le from the WAV header; 5 S/s from --sample-rate; centre 0 Hz from --center-frequency"
    ]
    check(write(path, WAVS["float"][0]), center=433.92e6)
    path = write(tmp_path / "g001_433.92M_250k.cu8", CI16 + b"x")
    check(path, 250e3, 433.92e6, note="cut short", format=SampleFormat.named("CS16"))


@pytest.mark.parametrize(
    ("name", "sample_format", "rate", "center"),
    [
        ("g001_433.92M_250k.cu8", "cu8", 250e3, 433.92e6),
        ("Copy of G017_868M_1000K (2).CS16", "ci16_le", 1e6, 868e6),
        ("g001_433.92M_250k", "cu8", 250e3, 433.92e6),
        ("Türklingel 433,92MHz 1Msps.cu8", "cu8", 1e6, 433.92e6),
        ("gqrx_20240102_030405_145800000_1800000_fc.raw", "cf32_le", 1.8e6, 145.8e6),
        ("baseband_7100000Hz_03-04-05_02-01-2024.wav", None, None, 7.1e6),
        ("audio_7100000Hz_03-04-05_02-01-2024.wav", None, None, None),
        ("SDRSharp_20240102_030405Z_137500kHz_IQ.wav", None, None, 137.5e6),
        ("SDRSharp_20240102_030405Z_137500000Hz_AF.wav", None, None, None),
        ("SDRconnect_IQ_20240102_030405_1090000000HZ.wav", None, None, 1090e6),
        ("HDSDR_20240102_030405Z_7100kHz_RF.wav", None, None, 7.1e6),
        ("19-Jan-2020 175024.012 162.550MHz.wav", None, None, 162.55e6),
        ("HackRF-20240102_030405-433_92MHz-2MSps-2MHz.complex16s", "ci8", 2e6, 433.92e6),
        ("RTL-SDR-20240102_030405-1_09GHz-250KSps.complex16u", "cu8", 250e3, 1.09e9),
        ("2024-01-02_03-04-05-123_6000000SPS_1701300000Hz.s16", "ci16_le", 6e6, 1701.3e6),
        ("audio.s16", "ri16_le", None, None),
        ("name-f2.411200e+09-s5.000000e+06-t20160807180210.cfile", "cf32_le", 5e6, 2411.2e6),
        ("20200813T065220Z_77500_pa0rdt_iq.wav", None, None, 77.5e3),
        ("iq_pcm16_ch1_cf1125000_sr2000000_dt20240102-030405.raw", "ci16_le", 2e6, 1.125e6),
        ("lte_f806M_sr8M_bw5MHz.complex32s", "ci16_le", 8e6, 806e6),
        ("sigdigger_20240102_030405Z_2000000_433920000_float32_iq.raw", "cf32_le", 2e6, 433.92e6),
        ("SIGDIGGER_250000_7100000_FLOAT32_IQ.RAW", "cf32_le", 250e3, 7.1e6),
        ("doorbell.sr2M.fc32", "cf32_le", 2e6, None),
        ("take2.fc433.92M.sr2.4M.cs16", "ci16_le", 2.4e6, 433.92e6),
        ("door.fs2000000.cf868300000.cf32", "cf32_le", 2e6, 868.3e6),
        ("door.433.92M.250k.cu8", "cu8", 250e3, 433.92e6),
        ("door.sr.5M.cu8", "cu8", None, None),
        ("v1.433.92M.cu8", "cu8", None, None),
        ("BLE_BLE_2424MHz_2426MHz.dat", None, None, None),
        ("2024-01-12_868M_250k.cu8", "cu8", 250e3, 868e6),
        ("2024_01_12_868M_250k.cu8", "cu8", 250e3, 868e6),
        ("door_01_868M_1024k.cu8", "cu8", 1024e3, 868e6),
        ("12-34-56_433920kHz.wav", None, None, 433.92e6),
        ("g001_433.92M_250k.bin", None, 250e3, 433.92e6),
        ("test-433_92MHz.cs8", "ci8", None, None),
        ("remote_433_92MHz.cs8", "ci8", None, None),
        ("dot11n_6.5mbps.dat", None, None, None),
        ("40m band 5G test f1.c32", None, None, None),
    ],
)
def test_names(name, sample_format, rate, center):
    assert read_name(name)[1:4] == (sample_format, rate, center)


@pytest.mark.parametrize(
    ("read_number", "cases"),
    [
        (quantities.hertz, {"433.92MHz": 433.92e6, "433.92mhz": 433.92e6, " 2.4e6 ": 2.4e6, "-5K": -5e3, "2MS/s": 2e6}),
        (quantities.hertz, {"2.4M": 2.4e6, "250 kS/s": 250e3, "-.5": -0.5, "1.1GHz": 1.1e9}),
        (quantities.seconds, {"50ms": 0.05, "20 µs": 2e-5, "1:02:03.5": 3723.5, "1.5min": 90, "2h": 7200, "3s": 3}),
        (quantities.count, {"2G": 2 * 10**9, "1.5MB": 1_500_000, "2GiB": 2**31, "1e3": 1000}),
        (quantities.share, {"75%": 0.75, ".5": 0.5}),
    ],
)
def test_typed_numbers(read_number, cases):
    assert {text: read_number(text) for text in cases} == cases
    for text in ("", "2,4M", "nan", "1_000", "5 apples", "--3"):
        with pytest.raises(ValueError, match="is not a"):
            read_number(text)
    for data in damaged("".join(cases).encode()[:9], 2000):
        try:
            assert not np.isnan(float(read_number(data.decode("latin-1"))))
        except ValueError as error:
            assert "is not a" in str(error)


def test_damaged_names_give_no_error():
    for name in ("gqrx_20240102_030405_145800000_1800000_fc.raw", "a-f2.4e+09-s5.0e+06-t20160807180210_sr8M_1.5MHz.s8"):
        for data in damaged(name.encode(), 1500):
            assert all(value is None or 0 < value <= 1e15 for value in read_name(data.decode("latin-1"))[2:4])


@pytest.mark.parametrize("kind", [*WAVS, "meta", "tar", "gz", "zip", "file meta"])
def test_a_damaged_file_gives_samples_or_one_line(tmp_path, kind):
    name = "a.wav"
    within = 120
    if kind == "meta":
        captures = [{"core:header_bytes": 4, "core:datetime": "2027-01-15T09:00:00Z"}, {"core:sample_start": 1000}]
        name = "a.sigmf-meta"
        data = metadata(captures, num_channels=1, trailing_bytes=8)
        within = None
        write(tmp_path / "a.sigmf-data", CI16)
    elif kind == "file meta":
        name = "a.dat"
        data = file_meta(tmp_path / "a.dat", False).read_bytes()
        within = 180
    elif kind in WAVS:
        data = WAVS[kind][0]
    else:
        name = f"a.sigmf.{kind}"
        data = archive({"tar": "w", "gz": "w:gz", "zip": "zip"}[kind])
        within = None
    for copy in damaged(data, 300, within=within):
        try:
            recording, samples = read(write(tmp_path / name, copy))
            assert len(samples) == recording.samples > 0
        except ValueError as error:
            assert str(error).startswith(f"{name}: ") and "\n" not in str(error)
