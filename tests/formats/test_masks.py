"""Masks from files, and learnt ones."""

import model
import numpy as np
import pytest
from gnuradio import afterglow
from gnuradio.afterglow.formats.points import mask_text, parse_mask
from gnuradio.afterglow.stages.trigger.learning import learnt_mask
from support import ROOT, analyse, busy, damaged

MASK = ((433.5e6, -60.5), (433.92e6, -60.5), (433.92e6, -20), (434.125e6, -20))
FORMS = {
    "bare": "433500000,-60.5\n433920000,-60.5\n433920000,-20\n434125000,-20",
    "typed": "# limits\n433.5M, -60.5 dB\n\n433.92 MHz, −60.5dBFS  # step\n433920k,-20\n0.434125ghz,-20,the end\n",
    "spaces": "Mask for 433 MHz\n433.5 MHz -60.5 dB\n433.92m   -60.5\n433.92M -20\n434.125M -20\n",
    "german": "sep=;\r\nMaske, 70 cm;;\r\n;;\r\nFrequenz;Pegel;\r\n433.500.000;-60,5;\r\n4,3392E+08;-60,5;\r\n"
    "433 920 000;-20;\r\n434.125.000,00;-20,00;\r\n;;\r\n",
    "quoted": '"Hz","dB"\n"433,500,000","-60.5"\n"433,920,000","-60.5"\n"433,920,000",-20\n"434,125,000",-20\n',
    "unit in the heading": "Frequency (MHz)\tLevel (dBm)\n433.5\t-60.5\n433.92\t-60.5\n433.92\t-20\n434.125\t-20\n",
    "unit, commas": "f [MHz];L [dB]\n433,500;-60,5\n433,920;-60,5\n433,920;-20\n434,125;-20\n",
    "numpy": "# limit, by freq\n# Frequency (MHz), Level (dB)\n433.5,-60.5\n433.92,-60.5\n433.92,-20\n434.125,-20",
    "units, spaces": "Level [dB] Frequency [MHz]\n-60.5 433.5\n-60.5 433.92\n-20 433.92\n-20 434.125\n",
    "units in prose": "# limit over frequency in MHz\n433.5 -60.5\n433.92 -60.5\n433.92 -20\n434.125 -20\n",
    "title": "The GHz band\n433500000,-60.5\n433920000,-60.5\n433920000,-20\n434125000,-20",
    "a setting": "Hz,dB\nRBW,10,kHz\n433500000,-60.5\n433920000,-60.5\n433920000,-20\n434125000,-20",
    "columns swapped": ",level,freq_khz\n0,-60.5,433500\n1,-60.5,433920\n2,-20,433920\n3,-20,434125\n",
    "out of order": "434.125M,-20\r433.92M,-60.5\r433.5M,-60.5\r433.92M,-20\r",
    "a count": "Hz,dB\nPoints,4\n433500000,-60.5\n433920000,-60.5\n433920000,-20\n434125000,-20",
    "a line for the unit": "Unit MHz\n433.5 -60.5\n433.92 -60.5\n433.92 -20\n434.125 -20\n",
    "per hertz": "f (MHz),PSD (dBm/100kHz)\n433.5,-60.5\n433.92,-60.5\n433.92,-20\n434.125,-20",
    "both marks": "433.500M;-60,5\n433.920M;-60,5\n433.920M;-20\n434.125M;-20",
    "comments": "#####\n#433.4M,-60\n433.5M,-60.5,#N/A\n### 1M,-3\n433.92M,-60.5\n#RBW,10\n433.92M,-20\n434.125M,-20",
    "numbered titles": "433 MHz band, 10 mW\n2026-01-05,12:00\n433.5M,-60.5\n433.92M,-60.5\n433.92M,-20\n434.125M,-20",
    "falling": "Date,2026\n,434.125M,-20\n,433.92M,-20\n,433.92M,-60.5\n,433.5M,-60.5\n",
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_mask_as_people_save_it(tmp_path, form, encoding):
    path = tmp_path / "Bob's mäsk.CSV"
    path.write_bytes(FORMS[form].encode(encoding))
    assert afterglow.MaskTrigger(path).mask == afterglow.MaskTrigger(str(path)).mask == MASK


def test_a_title_in_a_windows_code_page(tmp_path):
    path = tmp_path / "mask.csv"
    path.write_bytes(("Störungen\n" + FORMS["bare"]).encode("cp1252"))
    assert afterglow.MaskTrigger(path).mask == MASK


def test_a_stored_mask_opens_and_a_saved_one_is_exact():
    assert afterglow.MaskTrigger(ROOT / "tests" / "stored" / "mask.csv").mask == MASK
    mask = ((-1e15, 1 / 3), (1e-7, -60.123), (123.456, 0.0), (2400000000.0000005, -1e-9))
    assert parse_mask(mask_text(mask)) == mask


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no line with a frequency"),
        ("PK\3\4\0\0xl/workbook.xml", "save it as CSV"),
        ("Hz,dB\n1M,-60\n", "line 2: it needs points at two or more"),
        ("1M,-60\n\n2M,loud\n", "line 3: 'loud' is not a number"),
        ("1X,-60\n2M,-60\n3M,-60", "line 1: '1X' is not a number"),
        ("O.5M,-60\n2M,-60\n3M,-60", "line 1: 'O.5M' is not a number"),
        ("1M,-60\n2M\n3M,-60", "line 2: a frequency and a level are needed"),
        ("Hz,dB\n1M,-60\n,-50\n3M,-60", "line 3: a frequency and a level are needed"),
        ("433.8,-60\n434.1M,-60", "line 1: '433.8' has no unit, unlike '434.1M'; write 433.8M"),
        ("1M,-60\n2M,nan", "line 2: 'nan'"),
        ("-60,1000000\n-60,2000000", "line 1: the frequency comes first"),
        ("433,92,-60\n434,5,-60", "line 1: there are more than two numbers"),
        ("433.920;-60\n434.000;-60", "line 1: '433.920' may hold a decimal mark"),
    ],
)
def test_a_mask_that_makes_no_sense_gets_its_line(text, words):
    with pytest.raises(ValueError, match=words):
        parse_mask(text)


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize("error", ["#REF!", "#N/A", "#WERT!", "#####", "#NV", "#DIV/0!", "#NAME?", "#¡REF!", "#Н/Д"])
def test_a_spreadsheets_error_value_is_no_comment(error, separator):
    for cells in ((error, "-30"), (error, "20"), ("1M", error), (f'"{error}"', '"-30"')):
        for line in (1, 2, 3):
            lines = [f"2M{separator}-60", f"3M{separator}-60"]
            lines.insert(line - 1, separator.join(cells))
            with pytest.raises(ValueError, match=f"line {line}: "):
                parse_mask("\n".join(lines))


@pytest.mark.parametrize(
    "top",
    [
        "433.5M (start),-60 (floor)",
        "433.5M start,20 floor",
        "~433.5M,~-60",
        "433.5M-60",
        "#REF!,#REF!",
        ",#REF!,-30",
        "Hz,dB\nn/a,20",
    ],
)
def test_a_first_row_that_may_be_a_point_is_no_title(top):
    with pytest.raises(ValueError, match=f"line {len(top.splitlines())}: "):
        parse_mask(top + "\n434M,-60\n435M,-60")


def test_a_labelled_first_row_is_used():
    assert parse_mask("Name,dB,f\nstart,0,1 MHz\nend,5,2 MHz") == ((1e6, 0), (2e6, 5))
    assert parse_mask("name,Hz,dB\nch #1,1M,0\nch #2,2M,5") == ((1e6, 0), (2e6, 5))
    assert parse_mask("1M,0,first; lowest\n2M,5") == ((1e6, 0), (2e6, 5))


def test_too_many_points_are_refused_before_any_is_read():
    with pytest.raises(ValueError, match="more than 131,072 points"):
        parse_mask("1,-6\nnonsense\n" + "2,-6\n" * (2**17 - 1))


def test_a_file_past_the_limit_is_refused(tmp_path):
    path = tmp_path / "samples.cf32"
    path.write_bytes(bytes(2**23 + 1))
    with pytest.raises(ValueError, match="longer than"):
        afterglow.MaskTrigger(path)


@pytest.mark.parametrize("form", FORMS)
def test_a_damaged_mask_gives_a_mask_or_a_message(tmp_path, form):
    for data in damaged(FORMS[form].encode(), 200):
        path = tmp_path / "mask.csv"
        path.write_bytes(data)
        try:
            assert np.isfinite(afterglow.MaskTrigger(path).mask).all()
        except ValueError as error:
            assert str(error).startswith(f"mask {path} cannot be used: ") and "\n" not in str(error)


@pytest.mark.parametrize("size", [64, 1024, 65536])
def test_a_learnt_mask_keeps_its_margin_with_few_points(size):
    frame = analyse(busy(max(200_000, 20 * size)), sample_rate=1e6, center_frequency=2.4e9, fft_size=size)
    mask = learnt_mask(frame.frequencies, frame.max_hold, 6)
    over = model.mask_limits(mask, frame.frequencies) - frame.max_hold
    assert len(mask) <= 200 and over.min() > 5.999 and np.median(over) < 13  # the noise itself ripples by several dB
