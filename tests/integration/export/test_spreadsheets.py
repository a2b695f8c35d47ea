"""The CSV's time units and dialects."""

import csv
import io
import shutil
from decimal import Decimal
from xml.etree import ElementTree

import pytest

SOFFICE = shutil.which("soffice")
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
DIALECTS = {"comma": (",", "."), "semicolon": (";", ",")}


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(("unit", "places"), [("ns", 0), ("us", 3), ("ms", 6), ("s", 9)])
def test_only_times_change_and_keep_every_digit(work, sample, unit, places, dialect):
    separator, mark = DIALECTS[dialect]

    def expected(name, value):
        if not name.endswith("_ns"):
            return name, value
        return name[:-2] + unit, value and f"{Decimal(value).scaleb(-places):f}".replace(".", mark)

    text = work.clprof("convert", sample.log, "-o", "-", "--time-unit", unit, "--dialect", dialect).stdout
    rows = csv.DictReader(io.StringIO(text, newline=""), delimiter=separator)
    assert [list(row.items()) for row in rows] == [
        [expected(*cell) for cell in row.items()] for row in sample.rows
    ]


@pytest.mark.parametrize(
    ("output", "flag", "value"),
    [
        ("run.json", "--time-unit", "ns"),
        ("run.nvvp", "--dialect", "semicolon"),
        ("run.csv", "--time-unit", "h"),
        ("run.csv", "--dialect", "tab"),
    ],
)
def test_a_misused_flag_is_a_usage_error(work, sample, output, flag, value):
    assert flag in work.clprof("convert", sample.log, "-o", output, flag, value, status=2).stderr
    assert work.files() == []


def cells_of(row):
    """Numbers as the spreadsheet holds them, and text for all else."""
    for cell in row.iter(TABLE + "table-cell"):
        is_number = cell.get(OFFICE + "value-type") == "float"
        value = Decimal(cell.get(OFFICE + "value")) if is_number else "".join(cell.itertext()).strip()
        yield from [value] * int(cell.get(TABLE + "number-columns-repeated", 1))


@pytest.mark.skipif(not SOFFICE, reason="LibreOffice's soffice is not on the PATH")
@pytest.mark.parametrize(
    ("dialect", "language"), [("comma", 1033), ("semicolon", 1031)], ids=["US", "German"]
)
def test_libreoffice_imports_times_as_numbers(work, sample, dialect, language):
    work.clprof("convert", sample.log, "-o", "run.csv", "--time-unit", "us", "--dialect", dialect)
    # The separator, the quote, UTF-8, the first row, no column types, and the language of numbers.
    options = f"--infilter=CSV:{ord(DIALECTS[dialect][0])},34,76,1,,{language}"
    profile = f"-env:UserInstallation={(work.folder / 'profile').as_uri()}"
    work.run(SOFFICE, profile, "--headless", options, "--convert-to", "fods", "run.csv")

    sheet = ElementTree.parse(work.folder / "run.fods")
    header, *rows = (list(cells_of(row)) for row in sheet.iter(TABLE + "table-row"))
    assert header == [name.replace("_ns", "_us") for name in sample.rows[0]]
    assert rows == [
        [
            Decimal(value) / (1000 if name.endswith("_ns") else 1) if value.isdigit() else value
            for name, value in row.items()
        ]
        for row in sample.rows
    ]
