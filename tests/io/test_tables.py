"""Files as people save them give the clean file's numbers, or a message that names the cause."""

import bz2
import datetime
import gzip
import re
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest

from rwp.cli.dataset import load_dataset
from rwp.cli.options import Source
from rwp.io.conversion import to_numbers
from rwp.io.format import Format
from rwp.io.readers import read_table
from rwp.io.readers.layout import LIMITS

HEADER = ["größe", "kind", "weight", "y"]
ROWS = [
    [0.25 + 1.5 * (7 * i % 12), "abc"[i % 3], 1000 + 37 * i, None if i % 2 else i + 0.5]
    for i in range(12)
]
NAMES = ["größe", "kind=a", "kind=b", "kind=c", "weight"]
X = np.array([[size, *(kind == c for c in "abc"), weight] for size, kind, weight, _ in ROWS])
Y = np.array([row[3] for row in ROWS], dtype=float)


def as_text(rows, delimiter=",", cell="{}"):
    lines = (delimiter.join(cell.format("" if v is None else v) for v in row) for row in rows)
    return "\n".join(lines) + "\n"


def with_cell(row, column, value):
    """The clean file with one cell changed; rows count from 1 and include the header."""
    rows = [list(each) for each in [HEADER, *ROWS]]
    rows[row - 1][HEADER.index(column)] = value
    return as_text(rows)


def with_column(name, values):
    return as_text([[name, *HEADER], *([v, *row] for v, row in zip(values, ROWS, strict=True))])


CLEAN = as_text([HEADER, *ROWS])
DECIMAL_COMMAS = as_text([HEADER, *ROWS], ";").replace(".", ",")


@pytest.fixture
def load(tmp_path):
    def load(content=None, name="data.csv", target="y", source=(), **form):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_dataset(Source(path, target, **dict(source)), Format(**form), seed=0)

    return load


def assert_clean(data):
    assert list(data.X.columns) == NAMES
    np.testing.assert_array_equal(data.X, X)
    np.testing.assert_array_equal(data.y, Y)
    assert data.task == "regression"


SAME = {
    "clean": (CLEAN, {}),
    "semicolons": (as_text([HEADER, *ROWS], ";"), {}),
    "tabs": (as_text([HEADER, *ROWS], "\t"), {}),
    "bars": (as_text([HEADER, *ROWS], "|"), {}),
    "evident decimal commas": (DECIMAL_COMMAS, {}),
    "evident points as thousands": (re.sub(r";1(\d{3});", r";1.\1;", DECIMAL_COMMAS), {}),
    "evident commas as thousands": (re.sub(r",1(\d{3}),", r',"1,\1",', CLEAN), {}),
    "money": (re.sub(r",1(\d{3}),", r',"$1,\1",', CLEAN), {}),
    "units": (re.sub(r",(1\d{3}),", r",\1 kg,", CLEAN), {}),
    "names": (with_column("name", "ABCDEFGHIJKL"), {}),
    "addresses": (with_column("at", [f"{i} {c}x Road" for i, c in enumerate("ABCDEFGHIJKL")]), {}),
    "long cell": (with_column("essay", [c * 200_000 for c in "ABCDEFGHIJKL"]), {}),
    "inches": (with_column("part", [f'{c} 5" pipe' for c in "ABCDEFGHIJKL"]), {}),
    "lines in a cell": (with_column("note", [f'"{c}\nand, so"' for c in "ABCDEFGHIJKL"]), {}),
    "spaces around quotes": (as_text([HEADER, *ROWS], cell=' "{}" '), {}),
    "given delimiter": (as_text([HEADER, *ROWS], ":"), {"delimiter": ":"}),
    "decimal commas": (DECIMAL_COMMAS, {"decimal": ","}),
    "grouped": (re.sub(r";1(\d{3});", r";1.\1;", DECIMAL_COMMAS), {"decimal": ","}),
    "grouped by commas": (re.sub(r",1(\d{3}),", r',"1,\1",', CLEAN), {"decimal": "."}),
    "BOM and CRLF": ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
    "mixed line ends": (CLEAN.replace("\n", "\r\n", 4).replace("\n", "\r", 1), {}),
    "cp1252": (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
    "utf-16": (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
    "decomposed accent": (CLEAN.replace("ö", "o\u0308"), {}),
    "quoted": (as_text([HEADER, *ROWS], cell='"{}"'), {}),
    "spaces": (as_text([HEADER, *ROWS], cell=" {} "), {}),
    "blank rows": ("\n" + CLEAN.replace("\n", "\n\n  \n,,,\n", 3), {}),
    "title": ("Survey, spring\n\n" + CLEAN, {}),
    "padded title": ("y,,,\n,,,\n" + CLEAN, {}),
    "skipped rows": ('a,b,c,d,e\n"\n' + CLEAN, {"skip_rows": 2}),
    "trailing delimiters": (CLEAN.replace("\n", ",\n"), {}),
    "letter case": (CLEAN, {"target": " Y"}),
    "NA spellings": (CLEAN.replace(",\n", ",NA\n", 2).replace(",\n", ",None\n", 2), {}),
    "marker": (CLEAN.replace(",\n", ",-999.0\n"), {"missing": ("-999",)}),
    "saved index": (with_column("", [5 * i for i in range(12)]), {}),
    "index saved twice": (with_column("Unnamed: 0", [5 * i for i in range(12)]), {}),
    "row count": (with_column("obs", range(1, 13)), {}),
    "identifier": (with_column("PatientId", [f"p{i}" for i in range(12)]), {}),
    "empty column": (with_column("remarks", [None] * 12), {}),
    "dropped": (with_column("name", "ABCDEFGHIJKL"), {"source": {"drop": ("Name",)}}),
    "gzip": (gzip.compress(CLEAN.encode()), {"name": "data.csv.GZ"}),
    "bzip2": (bz2.compress(CLEAN.encode()), {"name": "data.csv.bz2"}),
    "pattern in the name": (CLEAN, {"name": "it's [1].csv"}),
}


@pytest.mark.parametrize(("content", "options"), SAME.values(), ids=SAME)
def test_gives_the_clean_result(load, content, options):
    assert_clean(load(content, **options))


REFUSED = {
    "stray word": (with_cell(5, "weight", "ten"), r"row 5, column 'weight': 'ten' is not a num"),
    "after blank rows": ("\n\n" + with_cell(5, "weight", "ten"), "row 7, column 'weight'"),
    "stray label": (with_cell(4, "y", "tbd"), r"row 4, column 'y': 'tbd'.*--missing"),
    "underscore": (with_cell(3, "weight", "2024_01"), "'2024_01' is not a number"),
    "infinity": (with_cell(3, "y", "inf"), "row 3, column 'y'.*infinite"),
    "thousands or decimals": ('a,y\n"1,234",1\n5,2\n7,4\n', "'1,234'.*--decimal"),
    "points as thousands": ("a,y\n1.234,1\n987,2\n7,4\n", r"'1\.234'.*--decimal"),
    "padded or thousands": ("a,y\n12.500,1\n87,2\n1.234,4\n", r"'12\.500'.*--decimal"),
    "points beside semicolons": ("a;y\n1.234;1\n2.500;2\n7.125;4\n", r"'1\.234'.*--decimal"),
    "two decimal marks": (with_cell(2, "weight", '"1,5"'), "'1,5' has a decimal comma"),
    "one unit": (with_cell(2, "weight", "12k"), "'12k' is not a number"),
    "two currencies": (with_column("p", [*(f"${i}" for i in range(11)), "€7"]), "'€7' is not a n"),
    "day or month": (with_column("d", ["01/02/2024", "03/04/2024"] * 6), "'01/02/2024'.*--date-o"),
    "no such day": (with_column("d", ["2024-02-30", *["2024-01-05"] * 11]), "row 2, column 'd'"),
    "no such month": (with_column("d", ["13/01/2024", "01/13/2024"] * 6), "not a clear date"),
    "unknown century": (with_column("d", ["1/31/45", "1/31/99"] * 6), "'1/31/45' is not a clear"),
    "minutes or hours": (with_column("d", ["59:30", "1:02:03"] * 6), "'59:30' is not a clear"),
    "total of the target": (CLEAN + f",,,{np.nansum(Y)}\n", "row 14.*totals"),
    "footnote": (CLEAN + ",Source: a survey,,\n", "row 14: no feature has a number"),
    "open quote in the last field": ('a,y,b\n1,2,"u\n2,3,v\n3,5,w\n', "row 2: a quotation"),
    "a number and a word as labels": ("a,y\n3,1\n5,tbd\n4,1\n", "'tbd' is not a number"),
    "NA or a class": ("a,y\n3,EU\n5,NA\n4,EU\n", "'NA' is a label.*--not-missing"),
    "long last row": (CLEAN + "1,a,2,3,4\n", "row 14: 5 fields.*has 4"),
    "short row": (CLEAN + "1,2,3\n1,a,2,3\n", "row 14: 3 fields"),
    "unnamed row names": (with_column("", range(12))[1:], "column 5 has values but no name"),
    "totals": (CLEAN + f"{X[:, 0].sum()},Total,{X[:, 4].sum()},\n", "row 14.*totals"),
    "open quote": (with_cell(4, "kind", '"a'), "quotation mark"),
    "joined rows": (with_cell(4, "kind", '"a').replace("b,1148", 'b",1148'), "several lines"),
    "two headers": ("a,b,c,d\n" + CLEAN, "--skip-rows 1"),
    "repeated name": (CLEAN.replace("kind", "weight"), "more than one column named 'weight'"),
    "no target": (CLEAN.replace(",y", ",z"), "no column 'y'.*'weight', 'z'"),
    "spaces as delimiter": (as_text([HEADER, *ROWS], " "), "--delimiter"),
    "no labels": ("a,y\n3,\n5,\n", "has no values"),
    "one label": ("a,y\n3,1\n5,1.0\n4,\n", "is '1' in every labeled row"),
    "texts that never repeat": (
        "a,y\n" + "".join(f"{k % 3},{word}\n" for k, word in enumerate("abcdefghijkl")),
        "12 different values.*--task classification",
    ),
    "no features": ("y\n3\n\n5\n", "no feature columns"),
    "header only": (as_text([HEADER]), "no rows"),
    "empty": ("", "is empty"),
    "cp1252": (CLEAN.encode("cp1252"), "--encoding"),
    "utf-16 without BOM": ("a,y\n1,2\n".encode("utf-16-le"), "--encoding"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_refuses_and_names_the_cause(load, content, message):
    with pytest.raises(ValueError, match=message):
        load(content)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.csv.xz", "a.parquet", "a.xlsx", "a.xls"])
def test_refuses_a_file_that_is_not_what_its_name_says(load, name):
    with pytest.raises(ValueError, match=name):
        load(CLEAN, name)


def test_decimal_comma_does_not_turn_points_into_thousands(load):
    with pytest.raises(ValueError, match=r"'0\.25' is not a number. It does not fit --decimal"):
        load(CLEAN, decimal=",")


def test_apostrophes_and_hashes_lose_no_rows(load):
    data = load("kind,x,y\n'a,1,2\n#b,5,\n#b,3,4\nc',7,5\n")
    assert data.schema.features[0].categories == ("#b", "'a", "c'")
    assert data.X["x"].tolist() == [1, 5, 3, 7]


def test_a_late_fraction_is_not_rounded(load):
    data = load("x,y\n" + "3,\n" * 40_000 + "1,1\n2,2\n2.7,3\n")
    assert data.X["x"].iloc[-1] == 2.7
    assert len(data.X) == 40_003


def test_parquet(load, tmp_path):
    frame = pd.DataFrame(ROWS, columns=HEADER).assign(__index_level_0__=range(5, 17))
    frame.to_parquet(tmp_path / "data.parquet")
    assert_clean(load(name="data.parquet"))


def test_workbook(load, tmp_path):
    book = openpyxl.Workbook()
    for row in [["Survey"], [], HEADER, *ROWS]:
        book.active.append(row)
    broken = book.create_sheet("broken")
    for row in [HEADER, *ROWS, [1, "a", 2, "#DIV/0!"]]:
        broken.append(row)
    book.create_chartsheet("chart").add_chart(openpyxl.chart.BarChart())
    book.save(tmp_path / "data.xlsx")

    data = load(name="data.xlsx")
    assert_clean(data)
    assert "--sheet" in data.summary()
    assert_clean(load(name="data.xlsx", decimal=","))
    with pytest.raises(ValueError, match="row 14, column 'y': '#DIV/0!'"):
        load(name="data.xlsx", sheet="broken")
    with pytest.raises(ValueError, match=r"no sheet 'other'.*'broken'"):
        load(name="data.xlsx", sheet="other")
    with pytest.raises(ValueError, match="no sheet 'chart' of cells"):
        load(name="data.xlsx", sheet="chart")


def test_a_formula_gives_its_stored_value_and_is_refused_without_one(load, tmp_path):
    book = openpyxl.Workbook()
    for row in [["=TODAY()"], [], [*HEADER, "twice"], *([*row, "=C4*2"] for row in ROWS)]:
        book.active.append(row)
    book.active["D6"], book.active["D7"] = "=5/2", '=""'
    book.save(tmp_path / "written.xlsx")
    with pytest.raises(ValueError, match=r"row 6 \(and 1 more row\), column 'y': the formula has"):
        load(name="written.xlsx", source={"drop": ("twice",)})

    # Store the target's two results, as a spreadsheet does when it saves.
    with (
        zipfile.ZipFile(tmp_path / "written.xlsx") as written,
        zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as saved,
    ):
        for name in written.namelist():
            part = re.sub(rb"(<f>5/2</f>).*?</c>", rb"\1<v>2.5</v></c>", written.read(name))
            saved.writestr(name, part.replace(b'<c r="D7"', b'<c r="D7" t="str"'))
    assert_clean(load(name="saved.xlsx", source={"drop": ("twice",)}))
    with pytest.raises(ValueError, match=r"row 4 .* column 'twice': the formula has no stored"):
        load(name="saved.xlsx")


def edited_workbook(folder, cells, *changes):
    """Save the clean table with some other ``cells``, then replace patterns in its XML."""
    book = openpyxl.Workbook()
    for row in [HEADER, *ROWS]:
        book.active.append(row)
    for place, value in cells.items():
        book.active[place] = value
    book.save(folder / "plain.xlsx")
    with (
        zipfile.ZipFile(folder / "plain.xlsx") as plain,
        zipfile.ZipFile(folder / "edited.xlsx", "w") as edited,
    ):
        for name in plain.namelist():
            part = plain.read(name)
            for pattern, replacement in changes:
                part = re.sub(pattern, replacement, part)
            edited.writestr(name, part)
    return "edited.xlsx"


def test_a_formula_of_0_is_a_placeholder_until_a_spreadsheet_has_calculated_it(load, tmp_path):
    zero = rb"(<f>5/2</f>).*?</c>", rb"\1<v>0</v></c>"
    with pytest.raises(ValueError, match="row 4, column 'y': the formula has no stored value"):
        load(name=edited_workbook(tmp_path, {"D4": "=5/2"}, zero))
    calculated = edited_workbook(tmp_path, {"D4": "=5/2"}, zero, (b'fullCalcOnLoad="1"', b""))
    assert load(name=calculated).y[2] == 0


def test_a_formula_that_cannot_be_parsed_gives_its_stored_value(load, tmp_path):
    shared = rb'<f t="shared" ref="D4:D5" si="0">$E$1#</f><v>2.5</v></c>'
    assert_clean(load(name=edited_workbook(tmp_path, {"D4": "=1"}, (rb"<f>1</f>.*?</c>", shared))))


def test_a_header_that_was_never_calculated_is_refused(load, tmp_path):
    with pytest.raises(ValueError, match="header of column 2 is a formula"):
        load(name=edited_workbook(tmp_path, {"B1": '="a"&"b"'}))


def test_two_spellings_of_a_whole_number_are_one_category(load):
    data = load(with_column("site", ["1", "1.0", "2"] * 4), source={"categorical": ("site",)})
    assert data.schema.names[0] == "site=2"
    assert data.X["site=2"].tolist() == [0, 0, 1] * 4


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["1", "-1", "1.0"], ["-1", "1"]),
        (["Yes", "no", "yes"], ["Yes", "no"]),
        (["10", "9", "9"], ["9", "10"]),
        (["some", "none", "none "], ["none", "some"]),
        (["<=50K", ">50K", ">50K"], ["<=50K", ">50K"]),
    ],
)
def test_two_labels_mean_classification(load, labels, classes):
    data = load(as_text([["x", "y"], *zip([4, 2, 7, 5], [*labels, "NA"], strict=True)]))
    assert (data.task, data.classes) == ("classification", classes)
    assert data.y.isna().tolist() == [False, False, False, True]


def test_columns_can_be_kept_or_made_categorical(load):
    content = with_column("site_id", [3, 8] * 6)
    assert "Left out column 'site_id'" in load(content).summary()
    assert load(content, source={"keep": ("site_id",)}).X["site_id"].tolist() == [3, 8] * 6
    encoded = load(content, source={"categorical": ("site_id",)}).X
    assert encoded["site_id=8"].tolist() == [0, 1] * 6


def test_a_missing_category_is_reported(load):
    data = load(with_cell(3, "kind", "NA"))
    assert data.X["kind=(missing)"].tolist() == [0, 1] + [0] * 10
    assert "In 'kind', missing (written 'NA') is a category" in data.summary()


def test_a_separate_pool_is_matched_by_name(load, tmp_path):
    pool = tmp_path / "pool.tsv"
    pool.write_text("Weight\ty\tkind\tgröße\n7\t1\td\t2.5\n", encoding="utf-8")
    data = load(CLEAN, source={"unlabeled": pool})
    assert data.X.iloc[-1].tolist() == [2.5, 0, 0, 0, 1, 7]
    np.testing.assert_array_equal(data.y, [*Y, np.nan])
    assert "Ignored the values of 'y'" in data.summary()

    pool.write_text("weight,kind\n7,a\n")
    with pytest.raises(ValueError, match=r"pool\.tsv has no column 'größe'"):
        load(CLEAN, source={"unlabeled": pool})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (as_text([HEADER, ["cm", "", "kg", "kg"], *ROWS]), "row 2: no feature has a number"),
        (as_text([HEADER, *ROWS, HEADER, *ROWS]), "row 14: no feature has a number"),
        (f"```csv\n{CLEAN}```\n", "row 15: '```' is 1 field"),
        (with_cell(3, "weight", "１０３７"), "row 3, column 'weight'.* full-width"),
    ],
    ids=["units", "second header", "code fence", "full-width digits"],
)
def test_what_is_not_data_is_named_for_what_it_is(load, content, message):
    with pytest.raises(ValueError, match=message):
        load(content)


def test_a_schema_encodes_a_new_file(load, tmp_path):
    schema = load(CLEAN).schema
    path = tmp_path / "new.csv"
    path.write_text("weight,kind,größe\n5,c,1.5\n", encoding="utf-8")
    assert schema.encode(read_table(path, schema.columns, Format())).tolist() == [[1.5, 0, 0, 1, 5]]

    path.write_text("Net Weight,y\n5,1\n", encoding="utf-8")
    assert to_numbers(read_table(path, ["net_weight"], Format())["net_weight"]).tolist() == [5]

    path.write_text("weight,kind,größe\n5,z,1.5\n", encoding="utf-8")
    assert schema.encode(read_table(path, schema.columns, Format()))[0] == pytest.approx(
        [1.5, 1 / 3, 1 / 3, 1 / 3, 5]
    )


DAYS = [19723 + 31 * (i % 2) + 2 * i for i in range(12)]  # 2024-01-01 is day 19,723.
STAMPS = pd.to_datetime(DAYS, unit="D")


@pytest.mark.parametrize(
    "style",
    ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", '"%B %d, %Y"',
     "%Y-%m-%dT02:00:00+02:00", "%m/%d/%Y 12:00 AM", "%Y-%m-%d 00:00:00 UTC"],
)  # fmt: skip
def test_dates_become_days(load, style):
    assert load(with_column("day", STAMPS.strftime(style))).X["day"].tolist() == DAYS


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["01/02/1970", "02/01/1970"], {"date_order": "dmy"}, [31, 1]),
        (["01/02/1970", "02/01/1970"], {"date_order": "mdy"}, [1, 31]),
        (["1970-02", "1970Q2", "Mar-1970"], {}, [31, 90, 59]),
        (["1 year", "30 years"], {}, [1, 30]),
        (["6:00", "36:00"], {}, [0.25, 1.5]),
        (["1 days 12:00:00", "06:00:00"], {}, [1.5, 0.25]),
        (["12.5%", "50 %", "0"], {}, [0.125, 0.5, 0]),
        (["-£5", "£-7", '"£1,200"'], {}, [-5, -7, 1200]),
        (['"12,34,567"', "1 234", "+1'000"], {}, [1234567, 1234, 1000]),
        (["($5.50)", "$(7)", "$2"], {}, [-5.5, -7, 2]),
        (["1.234", "2.500", "3"], {}, [1.234, 2.5, 3]),
        (["1.250", "2.750", "-999"], {"missing": ("-999",)}, [1.25, 2.75, 2]),
        (["1.234", "987"], {"decimal": "."}, [1.234, 987]),
        (["2", "4", "-999.900024"], {"missing": ("-999.9",)}, [2, 4, 3]),
        (["2", "100000000", "99999999"], {"missing": ("99999999",)}, [2, 1e8, 50000001]),
    ],
)
def test_a_cell_gives_its_value(load, cells, options, expected):
    data = load(with_column("v", (cells * 6)[:12]), **options)
    assert data.X["v"][: len(cells)].tolist() == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    "cells",
    [
        ["1.2.10", "1.3.11"],
        ["18-25", "26-35"],
        ["941xx", "100xx"],
        ["< 1 year", "3 years", "5 years", "10+ years"],
    ],
)
def test_bands_and_versions_are_categories(load, cells):
    assert load(with_column("v", (cells * 6)[:12])).schema.features[0].categories == (
        *sorted(cells),
    )


def test_a_real_value_spelt_like_a_missing_one(load):
    def names(cells, **options):
        return load(with_column("r", cells * 4), **options).schema.names[:-5]

    assert names(["rent", "RENT ", "rent"]) == ["r=rent"]
    assert names(["NA", "EU", ""]) == ["r=(missing)", "r=EU", "r=NA"]
    assert names(["NA", "EU", ""], missing=("NA",)) == ["r=EU"]
    assert names(["null", "EU", "AS"], not_missing=("null",)) == ["r=AS", "r=EU", "r=null"]
    assert load("a,y\n3,+\n5,-\n4,\n").classes == ["+", "-"]
    assert load("a,y\n3,EU\n5,NA\n4,\n", not_missing=("NA",)).classes == ["EU", "NA"]


def test_every_faulty_column_is_named_at_once(load):
    with pytest.raises(ValueError, match=r"(?s)3 columns.*'tbd'.*'big'.*'ten'"):
        load(CLEAN.replace("1037", "ten").replace("0.25", "big").replace(",2.5", ",tbd"))


def test_a_row_with_no_numbers_is_filled(load):
    data = load(CLEAN + ",a,,\n")
    assert len(load(with_column("name", "ABCDEFGHIJKL") + "Ann Lee,,,,\n").X) == 13
    assert data.X.iloc[-1].tolist() == [np.median(X[:, 0]), 1, 0, 0, np.median(X[:, 4])]


def test_a_comma_in_a_name_or_a_lone_column_does_not_mislead(load, tmp_path):
    assert load("a, b, c, d;y\n3;1\n5;2\n4;\n").schema.names == ["a, b, c, d"]
    (tmp_path / "one.csv").write_text("a\n0,5\n1,5\n")
    assert to_numbers(read_table(tmp_path / "one.csv", ["a"], Format())["a"]).tolist() == [0.5, 1.5]


def test_parquet_keeps_its_types_names_and_index(load, tmp_path):
    frame = pd.DataFrame(
        {
            "Y": np.float32([-999.9, *range(11)]),
            "wait": pd.to_timedelta(np.arange(12) * 6 + 12, unit="h"),
            "month": pd.period_range("1970-01", periods=12, freq="M"),
            "at": STAMPS.tz_localize("UTC").tz_convert("Asia/Tokyo"),
            "cost": [Decimal(i) / 4 for i in range(12)],
            "ward": pd.Categorical([7, 3] * 6),
            "y": Y,
        },
        index=pd.Index(np.arange(12) ** 2, name="customer"),
    )
    (tmp_path / "job=7").mkdir()
    frame.to_parquet(tmp_path / "job=7" / "t.parquet")
    data = load(name="job=7/t.parquet", missing=("-999.9",))
    assert data.schema.names == ["Y", "wait", "month", "at", "cost", "ward=7"]
    assert data.X.iloc[:2, :5].to_numpy().tolist() == [
        [5, 0.5, 0, DAYS[0], 0],
        [0, 0.75, 31, DAYS[1], 0.25],
    ]
    kept = load(name="job=7/t.parquet", source={"keep": ("customer",)})
    assert kept.X["customer"][3] == 9


@pytest.mark.parametrize(
    "change",
    [
        (rb"<fill>.*?</fill>", b"<fill/>"),
        (rb'<family val="2" ?/>', b'<family val="34"/>'),
        (rb"<sheetView ", b'<sheetView novel="1" '),
        (rb"<dimension [^>]*>", b'<dimension ref="A1"/>'),
    ],
)
def test_what_holds_no_values_cannot_spoil_a_workbook(load, tmp_path, change):
    assert_clean(load(name=edited_workbook(tmp_path, {"XFD8": " "}, change)))


def test_every_way_to_store_a_cell(load, tmp_path):
    stored = {
        "A2": "><v>2.5E-1</v>",
        "B2": ' t="inlineStr"><is><r><t>a</t></r><rPh sb="0" eb="1"><t>ei</t></rPh></is>',
        "B3": ' t="inlineStr"><is><t>b</t></is>',
        "B4": ' t="str"><f>B1</f><v>c</v>',
        "D3": ' t="e"><v>#N/A</v>',
    }
    changes = [
        (f'<c r="{at}".*?</c>'.encode(), f"<c{xml}</c>".encode()) for at, xml in stored.items()
    ]
    assert_clean(
        load(name=edited_workbook(tmp_path, {"D3": 0}, *changes, (rb'<row r="\d+"', b"<row")))
    )

    book = openpyxl.Workbook(iso_dates=True)
    for row in [["day", "flag", "y"], *([datetime.date(1970, 1, d), d > 3, d] for d in (2, 9, 4))]:
        book.active.append(row)
    book.active.append([datetime.datetime(1970, 1, 1, 12), False])
    book.save(tmp_path / "t.xlsx")
    assert load(name="t.xlsx").X.to_numpy().tolist() == [[1, 0], [8, 1], [3, 1], [0.5, 0]]
    book.active["A3"].value, book.active["A3"].number_format = 20240131, "yyyy-mm-dd"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match="row 3, column 'day': 20240131 has a date's format"):
        load(name="t.xlsx")


def test_a_stray_cell_is_named(load, tmp_path):
    with pytest.raises(ValueError, match="row 8: column 16384 has values but no name"):
        load(name=edited_workbook(tmp_path, {"XFD8": "x"}))


def test_merged_hidden_and_typed_cells(load, tmp_path):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append(["Survey"])
    sheet.append(["Area\n(m2)", "site", "day", "wait", "y"])
    for i, day in enumerate(STAMPS.to_pydatetime()):
        sheet.append([i * i, "PQ"[i // 6], day, datetime.timedelta(hours=6 * i), ROWS[i][3]])
    for cells in "A1:E1", "B3:B8", "B9:B14":
        sheet.merge_cells(cells)
    sheet.row_dimensions[5].hidden = sheet.column_dimensions["C"].hidden = True
    book.save(tmp_path / "t.xlsx")
    data = load(name="t.xlsx")
    assert data.schema.names == ["Area (m2)", "site=Q", "day", "wait"]
    assert data.X.to_numpy().tolist() == [[i * i, i // 6, DAYS[i], i / 4] for i in range(12)]
    for note in "2 merged cells", "1 hidden row", "hidden columns too: 'day'":
        assert note in data.summary()

    sheet.merge_cells("C4:D4")
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match="row 4, column 'day': the cell is merged across"):
        load(name="t.xlsx")


@pytest.mark.parametrize("name", ["t.csv.gz", "t.parquet", "t.xlsx"])
@pytest.mark.parametrize("limit", ["bytes", "cells"])
def test_every_format_has_the_limits(load, tmp_path, monkeypatch, name, limit):
    frame = pd.DataFrame(ROWS, columns=HEADER)
    write = {"gz": frame.to_csv, "parquet": frame.to_parquet, "xlsx": frame.to_excel}
    write[name.split(".")[-1]](tmp_path / name, index=False)
    assert_clean(load(name=name))
    monkeypatch.setitem(LIMITS, limit, 40)
    with pytest.raises(ValueError, match=f"more than 40 {limit}"):
        load(name=name)
