"""Text as people save it reads like the clean table, or gets a message that names the cause."""

import numpy as np
import pytest
from helpers import Read, read_text, write

from pcatool.errors import PcaError

CLEAN = "name,a,b,c\nx,1.5,20,3\ny,2.5,10,7\nz,4.25,30,5\nw,1,15,2\n"
VALUES = [[1.5, 20, 3], [2.5, 10, 7], [4.25, 30, 5], [1, 15, 2]]
HEADER, BODY = CLEAN.split("\n", 1)


def each_line(change):
    return "".join(change(line) + "\n" for line in CLEAN.splitlines())


SAME_AS_CLEAN = {
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": each_line(lambda line: "".join(cell.rjust(8) for cell in line.split(","))),
    "spaces and tabs": CLEAN.replace(",", " \t  "),
    "comma and space": CLEAN.replace(",", ", "),
    "code fence": f"```csv\n{CLEAN}```\n",
    "markdown": each_line(lambda x: f"| {x.replace(',', ' | ')} |").replace(
        "\n", "\n|-|-|-|-|\n", 1
    ),
    "full-width digits": CLEAN.replace("20", "２０"),
    "long padding": CLEAN.replace(",", " " * 40 + "," + " " * 40),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and spaces": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": each_line(
        lambda x: '"' + x.replace(",", '","').replace(".", ",") + '"'
    ),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r", 1).replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "BOM": "\ufeff" + CLEAN,
    "all quoted": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "blank lines": "\n\n" + CLEAN.replace("\n", "\n\n") + "  \n",
    "rows of separators": ",,,\n" + CLEAN.replace("\n", "\n,,,\n") + ' , ,"", \n',
    "empty columns": each_line(lambda line: "," + line.replace(",", ",,", 1) + ",,"),
    "trailing separator on the data": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "trailing separator on the header": HEADER + ",\n" + BODY,
    "doubled tabs": CLEAN.replace(",", "\t").replace("\t10", "\t\t10"),
    "title": "Results for 2024\n" + CLEAN,
    "padded title": "Results,,,\nRun:,12,,\n,,,\n" + CLEAN,
    "prose": 'Made by hand, with a 5" rule.\nSee Smith, Jones, Lee, and Wu\n\n' + CLEAN,
    "settings": "rate,1000\ngain,2.5\n\n" + CLEAN,
    "sep line": "sep=,\n" + CLEAN,
    "comments": "# one\n# 1,2,3,4\n" + HEADER + "\n# two\n" + BODY.replace("z,", "# three\nz,"),
    "commented header": "# " + CLEAN.replace(",", " "),
    "group header": ",size,,mass\n" + CLEAN,
    "units": HEADER + "\n,cm,m/s,(kg)\n" + BODY,
    "units in words": HEADER + "\nunit,inches,pounds,years\n" + BODY,
    "units with a 1": HEADER + "\n,mg,1,%\n" + BODY,
    "notes": CLEAN + "\nSource: survey, 2020\n* provisional\nThe end\n",
    "padded notes": CLEAN + ",,,\nSource: our survey,,,\n",
    "total": CLEAN + "Total,9.25,75,17\n",
    "total and notes": CLEAN + "\nTOTAL:,9.3,75,\n\nRounded to one place.\n",
    "total, mean and spread": CLEAN + "Total,9.25,75,17\nMean,2.31,18.75,4.25\nSD,1.4,8.5,2.2\n",
    "mean": CLEAN + "\nAverage,2.3125,18.75,4.25",
    "unlabelled sums": CLEAN + ",9.25,75,17",
    "total first": f"{HEADER}\nWorld,9.25,75,17\n{BODY}",
    "total at both ends": f"{HEADER}\nAll,9.25,75,17\n{BODY}All,9.25,75,17\n",
    "total in other words": CLEAN + "Yhteensä,9.25,75,17\n",
    "total with a mark": CLEAN + "Total,9.25,75,–\n",
    "statistics before a total": CLEAN + "Min,1,10,2\nMax,4.25,30,7\nTotal,9.25,75,17\n",
    "rule and padded notes": CLEAN + "_______,,,\nSome office 2022,,,\nAs of July,,,\n",
    "three rows of header": HEADER + "\nISO 8601,%,Lux,C\nName,Battery,Light,Heat\n" + BODY,
    "padded date of issue": CLEAN + "Data extracted on 2 May 2020 from our database,,,\n",
    "padded sentence": CLEAN + "Figures may not add up because of rounding.,,,\n",
    "padded date of update": CLEAN + "Data last updated 3 May 2021,,,\n",
    "padded footnote": CLEAN + "1 Includes estimates.,,,\n",
    "unended note": CLEAN + "\nPreliminary,,,",
    "padded comment": CLEAN.replace("z,", "# second batch,,,\n# new, sharp, steel, rule\nz,"),
    "padded settings": "Instrument,XR-200,,\nGain,2.5,,\nRate,10,,\n,,,\n" + CLEAN,
    "title above spaces": "My own test data\n" + CLEAN.replace(",", " ") + "Saved on 3 May 2020\n",
}
WITH_NUMBERS = {"padded title", "comments", "mean", "unlabelled sums", "padded settings"}
WITH_NUMBERS |= {name for name in SAME_AS_CLEAN if "total" in name}


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_layout_reads_like_the_clean_table(name):
    found = read_text(SAME_AS_CLEAN[name])
    assert found.values.tolist() == VALUES
    assert found.features == ["a", "b", "c"]
    assert found.labels == {"name": ["x", "y", "z", "w"]}
    # Leaving out a line that has numbers under the features is a warning.
    assert ["passed over line" in w for w in found.warnings] == [True] * (name in WITH_NUMBERS)


@pytest.mark.parametrize("name", ["title", "comments", "units", "notes"])
def test_text_that_is_passed_over_is_reported(name):
    assert "passed over line" in read_text(SAME_AS_CLEAN[name]).notes[0]


def test_blank_lines_are_passed_over_in_silence():
    assert read_text(SAME_AS_CLEAN["rows of separators"]).notes == []


def test_a_total_that_is_not_the_sum_stays_with_a_warning():
    found = read_text(CLEAN + "Total,3,3,3\n")
    assert len(found.values) == 5
    assert "not the sum" in found.warnings[0]


def test_a_total_in_a_column_of_numbers_is_passed_over():
    assert read_text("c,a,b\n1,2,3\n2,4,4\n4,1,1\nTotal,7,8\n").values.shape == (3, 3)


def test_a_total_is_known_by_a_label_far_to_the_right():
    table = np.arange(36).reshape(3, 12) ** 2
    rows = zip([*table, table.sum(axis=0)], ["x", "y", "z", "Total"], strict=True)
    text = "".join(",".join([*map(str, row), label]) + "\n" for row, label in rows)
    assert read_text(text, header=False).values.tolist() == table.tolist()


@pytest.mark.parametrize("ending", ["SD,1,1,1\nTotal,10.25,76,18\n", ",9.25,70,16\n"])
def test_a_last_row_that_sums_up_nothing_is_data(ending):
    assert len(read_text(CLEAN + ending).values) == 5


@pytest.mark.parametrize(
    "text",
    [
        "rating,pH,x\ngood,3,10\naverage,4,9\npoor,2,11\naverage,3,10\n",
        "rating,pH,x\ngood,3.31,0.997\npoor,3.2,0.996\nfair,3.4,0.998\naverage,3.3,0.995\n",
        "dx,x,y\nAML,1,0\nAML,0,1\nALL,1,1\nALL,5,4\n",
        "x,y,note\n1,0,hi\n0,1,\n0,0,\n1,1,\n",
        "n,x,y\n# 1,1,2\n# 2,NA,NA\n# 3,2,6\n# 4,5,4\n",
        "n\tpct\na\t99.234\nb\t100\nc\t97.125\nd\t88.375\n",
        "n;a\nw;23\nx;24\ny;25\nz;21\nMean;23.250\n",
        "sample,180,95\ncontrol,120,80\ncontrol,118,78\ncontrol,122,81\n",
        "region,<1,1,2,>2\na,10,20,4,3\nb,30,11,1,1\nc,22,6,3,8\nd,1,2,3,4\n",
    ],
)
def test_rows_that_only_resemble_what_surrounds_a_table_are_data(text):
    assert len(read_text(text).values) == 4


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("The United Kingdom of Great Britain and Ireland", "Chad"),
        ("I like to be with people.", "I am easily upset."),
    ],
)
def test_a_row_with_a_long_name_and_no_values_is_data_at_either_end(name, other):
    for text in (f"{CLEAN}{other},1,1,1\n{name},,,\n", f"{HEADER}\n{name},,,\n{BODY}"):
        assert name in read_text(text).labels["name"]


@pytest.mark.parametrize("numbers", ["1,2,3,4", ",(1),(2),(3)"])
def test_a_row_that_numbers_the_columns_belongs_to_the_header(numbers):
    rows = "".join(f"r,{a},{b},{c}\n" for a, b, c in NOISE[:, :3])
    found = read_text(f"{HEADER}\n{numbers}\n{rows}")
    assert (found.features, found.values.tolist()) == (["a", "b", "c"], NOISE[:, :3].tolist())


def test_subtotals_under_a_grand_total_are_refused():
    groups = f"{BODY}North,9.25,75,17\n{BODY}South,9.25,75,17\n"
    with pytest.raises(PcaError, match=r"line 12.*subtotals"):
        read_text(f"{HEADER}\n{groups}Grand Total,18.5,150,34\n")


def test_settings_above_two_columns_are_passed_over():
    found = read_text("Instrument,XR-200\nGain,2.5\n\nnm,Abs\n400,3.4\n410,1.1\n420,5.2\n")
    assert (found.features, found.values[:, 0].tolist()) == (["nm", "Abs"], [400, 410, 420])


def test_points_that_may_group_thousands_are_asked_about():
    text = "n;a;b\nx;1.234;2.100\ny;3.400;987\nz;12.500;1.050\n"
    with pytest.raises(PcaError, match=r"line 2.*2\.100.*\n.*--decimal"):
        read_text(text)
    assert read_text(text, decimal=",").values[:, 1].tolist() == [2100, 987, 1050]
    assert read_text(text, exclude=["b"]).features == ["a"]
    assert read_text(text.replace("987", "0.987")).values[:, 1].tolist() == [2.1, 0.987, 1.05]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("S1,ND,2.0,ND\nS2,1.2,3.4,5.1\nS3,2.3,1.1,4\nS4,3.1,5.2,2.2\n", "'ND' is not a number"),
        (CLEAN + CLEAN, "header again"),
        ('[{"a":1,"b":2},\n{"a":3,"b":1}]\n', "jq"),
        ("[" + '{"a":1,"b":2},' * 900 + '{"a":3,"b":1}]', "jq"),
    ],
    ids=["failed values", "joined files", "JSON array", "long JSON array"],
)
def test_what_is_no_table_gets_its_cause_named(text, cause):
    with pytest.raises(PcaError, match=cause):
        read_text(text)


def test_numbers_in_brackets_get_a_warning():
    assert read_text("x [1.5 2.1 3.3]\ny [4.2 1.1 9.0]\nz [2.2 7.1 3.0]\n").warnings


def test_a_count_keeps_the_hash_in_its_name():
    assert read_text("# of rooms,price\n1,2\n3,5\n").features == ["# of rooms", "price"]


NOISE = np.random.default_rng(0).normal(50, 5, (15, 8)).round(2)
ANSWERS = np.random.default_rng(0).integers(1, 6, (15, 5))


def under(first, table):
    return first + "\n" + "".join(",".join(map(str, row)) + "\n" for row in table.tolist())


@pytest.mark.parametrize(
    ("text", "has_header"),
    [
        (under("2019,2020,2021", NOISE[:, :3]), True),
        (under("400,402,404,406,408,410,412,414", NOISE), True),
        (under("1.5,2.25,3.1,4.7,5.2,6.9,8.1,9.3", NOISE), True),
        (under("0,1,2,3", NOISE[:, :4]), True),
        (under(",10,20", NOISE[:, :3]), True),
        (under("time,400,500", NOISE[:, :3]), True),
        (under(",Year,Year\nplace,2019,2020", NOISE[:, :3]), True),
        (under("2019,2020,2021", (NOISE[:, :3] * 40).round()), True),
        (under(",0.18,0.13,0.2", NOISE[:, :4]), True),
        (under("1,2,3,4,5", ANSWERS), False),
        (under("48,49,50,51,52,53,54,55", NOISE.round().astype(int)), False),
        (under("900,20,3000", NOISE[:, :3]), False),
        (under(",49.5,51.2", NOISE[:, :3]), False),
        (under("NA,NA,NA", NOISE[:, :3]), False),
        (under("0,1,2,3,4,5,6,7", np.arange(8, 32).reshape(3, 8)), False),
        (under("0,0,0", NOISE[:, :3]), False),
    ],
)
def test_a_first_row_of_numbers_is_a_header_only_if_plainly_so(text, has_header):
    assert read_text(text).named == has_header


@pytest.mark.parametrize(
    "text",
    [
        under("1,2,3,4,5,6,7,8,9,10", np.tile(ANSWERS, 2)),
        under("0,1,2", ANSWERS[:, :3]),
        *(
            f"{corner},1042,1007,1311\n" + "".join(f"g,{a},{b},{c}\n" for a, b, c in ANSWERS[:, :3])
            for corner in ("gene", "probe", "g")
        ),
        *(
            f"{header}\ng1,120,340,95\ng2,15,8,230\ng3,410,77,160\ng4,9,250,31\n"
            for header in (
                "Sample,101,205,317",
                "g,317,101,205",
                "g,003,001,002",
                '"g","9","4","7"',
            )
        ),
        "id,120,80,95\n"
        + "".join(f"{i},{a},{b},{c}\n" for i, (a, b, c) in enumerate(NOISE[:, :3])),
        "gene,0,0,24\n" + "".join(f"g,{a},{b},{c}\n" for a, b, c in NOISE[:, :3]),
        "gene,0,6,24\nA,5.1,4.2,6.3\nB,2.2,9.1,5.5\nC,4.7,5.1,3.9\n",
    ],
)
def test_a_first_row_that_may_be_names_is_asked_about(text):
    with pytest.raises(PcaError, match=r"(?s)line 1.*--header or --no-header"):
        read_text(text)
    rows = text.count("\n")
    assert len(read_text(text, header=False).values) == rows
    assert len(read_text(text, header=True).values) == rows - 1


def test_a_header_of_numbers_is_announced():
    assert "line 1" in read_text(under("2019,2020,2021", NOISE[:, :3])).notes[0]


def test_pandas_indexes_of_several_levels():
    assert list(read_text(",,a\nu,1,1.5\nu,2,2.5\nv,1,4\n").labels) == ["", "x2"]
    found = read_text(",a,a,b\n,mean,sd,mean\ng,,,\nA,1,2,3\nB,4,5,7\n")
    assert (found.features, found.labels) == (["a mean", "a sd", "b mean"], {"g": ["A", "B"]})


def test_one_column_of_decimal_commas_reads_back():
    assert read_text("1,25\n-0,5\n2\n").values.ravel().tolist() == [1.25, -0.5, 2]


def test_a_key_that_transpose_would_analyse_gets_a_warning():
    assert (
        "-l 1"
        in read_text("nm,x,y\n400,1,2\n410,5,1\n420,2,2\n430,3,9\n", transpose=True).warnings[0]
    )


@pytest.mark.parametrize(
    ("one", "other", "mention"), [("10%", "0.2", "%"), ("1.234,5", "1.500", "--decimal")]
)
def test_stacked_files_must_mean_the_same_by_their_numbers(run, one, other, mention):
    run("reduce", write("a.csv", f"a;b\n{one};1\n"), write("b.csv", f"a;b\n{other};2\n")).fails(
        1, mention
    )


def test_a_first_file_may_have_only_its_header():
    assert Read(write("a.csv", HEADER), write("b.csv", CLEAN)).values.tolist() == VALUES


def test_header_options_overrule_the_content():
    assert read_text(under("1,2,3,4,5", ANSWERS), header=True).features == list("12345")
    assert len(read_text(under("2019,2020,2021", NOISE[:, :3]), header=False).values) == 16
    assert read_text('"open\n1,2\n' + CLEAN, skip=2).values.tolist() == VALUES


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        (".5", 0.5), ("5.", 5), ("+1", 1), ("1e-3", 1e-3), ("-1.5E+2", -150), ("1.0D+02", 100),
        ('" 2.5 "', 2.5), ("1,234,567.5", 1234567.5), ("1 234.5", 1234.5), ("1'234", 1234),
        ("1,23,456", 123456), ("$1.50", 1.5), ("-$2", -2), ("$-2", -2), ("3 €", 3), ("(4.5)", -4.5),
        ("−2", -2), ("007", 7), ("0.1234567890123456789", 0.1234567890123456789),
    ],
)  # fmt: skip
def test_forms_of_numbers(cell, value):
    assert read_text(f"a\tb\n1.5\t2.5\n{cell}\t3.5\n2.25\t1\n").values[1, 0] == value


def test_percent_is_the_number_as_written():
    assert read_text("a,b\n12%,1\n7.5 %,2\n0,3\n").values[:, 0].tolist() == [12, 7.5, 0]


def test_points_group_thousands_beside_decimal_commas():
    assert read_text("a;b\n1.234,5;1,5\n2.000;2\n").values.tolist() == [[1234.5, 1.5], [2000, 2]]


@pytest.mark.parametrize(
    "mark", ["", "NA", "n/a", "#N/A", "NAN", "Null", "none", "?", "-999.0", "x"]
)
def test_missing_marks(mark):
    found = read_text(f"a,b\n1,2\n{mark},3\n4,5\n", na=["-999", "X"])
    assert np.isnan(found.values).tolist() == [[False, False], [True, False], [False, False]]


@pytest.mark.parametrize(
    ("header", "first", "is_label"),
    [
        ("id", "1 2 2", True), ("Patient_ID", "007 8 9", True), ("Unnamed: 0", "0 1 2", True),
        ("index", "0 1 2", True), ("index", "1 1 2", False), ("id", "1.5 2 3", False),
        ("Date", "20240101 20240102 20240105", True), ("timestamp", "1.5 2.5 3.5", True),
        ("", "1 2 3", True), ("humid", "1 2 3", False),
    ],
)  # fmt: skip
def test_identifiers_are_labels_and_come_out_as_they_went_in(header, first, is_label):
    cells = first.split()
    found = read_text(
        f"{header},a,b\n" + "".join(f"{c},{i},{i * i}\n" for i, c in enumerate(cells))
    )
    assert found.labels == ({header: cells} if is_label else {})


def test_a_header_one_short_stands_above_row_names():
    found = read_text('"a" "b"\n"1" 5 6\n"2" 7 9\n')
    assert (found.features, found.labels) == (["a", "b"], {"": ["1", "2"]})


def test_labels_keep_separators_quotes_and_line_ends():
    found = read_text('n,"a\nb"\n"x, ""y""",1\n" p\r\nq ",2\n5" disk,3\nSample 1,4\n')
    assert found.labels == {"n": ['x, "y"', " p\r\nq ", '5" disk', "Sample 1"]}
    assert found.features == ["a\nb"]


def test_numbers_in_labels_do_not_make_spaces_the_delimiter():
    assert read_text("Sample 1\t2.5\t3\nSample 2\t1\t4\n").labels == {
        "x1": ["Sample 1", "Sample 2"]
    }


@pytest.mark.parametrize(
    ("text", "first"), [("1, 2\n3, 4\n", [1, 2]), ("-0,5 -1,25\n1,5 -2,5\n", [-0.5, -1.25])]
)
def test_commas_beside_spaces(text, first):
    assert read_text(text).values[0].tolist() == first


@pytest.mark.parametrize("unit", [" kg", " ± 0.2", " (0.1)"])
def test_amounts_with_a_unit_or_an_error_get_a_warning(unit):
    assert "'w'" in read_text(f"w,a\n1.5{unit},1\n2.25{unit},2\n").warnings[0]


def test_a_label_with_some_numbers_gets_a_warning():
    assert "-l" in read_text("n,a\nx,1\n2,2\ny,3\n4,1\nz,7\n").warnings[0]
    assert read_text("n,a\nx,1\n500,2\ny,3\n").warnings == []


def test_a_column_that_starts_empty_takes_its_role_from_its_first_cells():
    found = read_text("a,note,b\n" + "1.5,,2.5\n" * 30_000 + "2,late,3\n")
    assert found.labels["note"][-1] == "late"


def test_a_long_preamble_is_passed_over():
    preamble = "".join(f"!setting_{i} = some words and more words\n" for i in range(9000))
    assert read_text(preamble + CLEAN.replace(",", "\t")).values.tolist() == VALUES


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "gbk"])
def test_another_encoding_is_never_guessed(encoding):
    content = "name,a\nx,1\né,2\n".encode(encoding)
    with pytest.raises(PcaError, match=r"(?s)line [13].*--encoding"):
        read_text(content)
    assert read_text(content, encoding=encoding).labels == {"name": ["x", "é"]}


@pytest.mark.parametrize(
    ("text", "mentions"),
    [
        ("a,b\n1,2\n3,oops\n5,6\n", ["line 3", "column 2 ('b')", "'oops'", "--na"]),
        ("1.5,2.5,3\n3,4,5\n5,1.2.3,1\n", ["line 3", "column 2", "'1.2.3'"]),
        ("1.5,2.O,3\n3,4,5\n5,6,1\n", ["line 1", "column 2", "'2.O'"]),
        ("1.5\tx\n3\t4\n5\t6\n", ["line 1", "column 2"]),
        ("s,a,b\nA,<0.1,NA\nC,1,2\nD,3,1\n", ["line 2", "'<0.1'"]),
        ("s,a,b\nA,-,-\nC,1,2\nD,3,1\n", ["line 2", "'-'"]),
        ("s,a,b\nA,lost,lost\nC,1,2\nD,3,1\n", ["line 2", "'lost'"]),
        ("4 3\n1.5 2.1 3.3\n2.5 1.2 4.1\n3.1 5.5 2.2\n", ["line 1", "2 cells"]),
        ('a\n1.5\n""\n2.5\n""\n', ["2 missing cells", "line 3"]),
        ("mass\n1,5\n2,25\n", ["--decimal"]),
        ("a\nabc\n1\n2\n", ["line 2"]),
        ("a\n1\n2\nabc\n", ["line 4"]),
        ("a,b\n1,2\n3,4\nx,y\n", ["line 4"]),
        ("a,b\n1,2\n3,inf\n", ["line 3", "finite"]),
        ("a,b\n1,2\n3,1e999\n", ["line 3", "finite"]),
        ("a,b\n1,2\n3,1_000\n4,5\n", ["line 3"]),
        ("a,b\n1,2\n#DIV/0!,3\n4,5\n", ["line 3", "#DIV/0!"]),
        ("#DIV/0!,3.5\n1.5,2\n4.5,5\n", ["line 1", "#DIV/0!"]),
        ("a,b\n#NAME?,#NAME?\n1.5,2\n4.5,5\n", ["line 2", "#NAME?"]),
        ("a,b\n1.5,2\n4.5,5\n#VALUE!,3\n", ["line 4", "#VALUE!"]),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", ["line 3", "2 cells"]),
        ("a,b,c\n1,2\n4,5,6\n6,7,8\n", ["line 2", "2 cells"]),
        ("a,b,c\n1,2,3\n4,5,6,7\n", ["line 3", "4 cells"]),
        ("1 2\n4 5 6\n6 7 8\n", ["line 1", "2 cells"]),
        ("n,a,b\nx,1,2\ny,3,4\nz,5", ["line 4"]),
        ("a,b\n1,2\nSecond table\n3,4\n", ["line 3"]),
        ("a,b,c,d\n1.5,2\n3,4\n", ["line 1", "4 names"]),
        ("a,b\n1.5,2,3\n3.5,4,5\n", ["line 1", "2 names"]),
        ("a;b\n1,234;2\n2,345;3\n", ["line 2", "--decimal"]),
        ("a;b\n1.5;2,5\n2.5;3,5\n0.5;1\n", ["line 2", "--decimal"]),
        ("a,b\n12%,1\n13%,2\n0.12,3\n", ["line 4", "%"]),
        ('n,a\nx,1\n"y,2\nz,3\n', ["line 3", "quote"]),
        ('n,a\n"x",1\n"y,2\n"z",3\n"w",4\n', ["line 3", "quote"]),
        ("", ["empty"]),
        ("\n \n", ["empty"]),
        ("a,b\n", ["no rows"]),
        ("a,b\nx,y\n", ["no columns of numbers"]),
        ("1,2\n\0\1\2", ["line 2", "binary"]),
        (
            "a,b\n1,2\n3,\n4,NA\n5,1\n",
            ["2 missing cells", "line 3", "column 2", "--missing drop-rows"],
        ),
        ("a,b\n0.1,2\n0.1,2\n0.1,2\n", ["no variance"]),
        ("a,b\n1,2\n", ["one row"]),
    ],
)
def test_bad_input_is_refused_with_its_place_and_remedy(run, text, mentions):
    run("reduce", write("t.csv", text)).fails(1, *mentions)


def test_only_the_missing_choices_that_help_are_offered(run):
    outcome = run("reduce", write("t.csv", "a,b\n1,\n,2\n3,\n,4\n"))
    outcome.fails(1, "--missing mean")
    assert "drop-" not in outcome.err


def test_ambiguous_commas_follow_the_decimal_option():
    text = "a;b\n1,234;2\n2,345;3\n"
    assert read_text(text, decimal=",").values[0, 0] == 1.234
    assert read_text(text, decimal=".").values[0, 0] == 1234
    assert read_text("1,5\n2\n3,25\n", decimal=",").values.ravel().tolist() == [1.5, 2, 3.25]


@pytest.mark.parametrize(
    ("options", "features", "labels"),
    [
        ({"columns": ["Jan-Mar"]}, ["Jan", "Feb", "Mar"], ["n"]),
        ({"columns": ["3-"], "exclude": ["2"]}, ["Feb", "Mar", "1-2"], ["n"]),
        ({"columns": ["1-2"]}, ["1-2"], ["n"]),
        ({"columns": ["*a*", "feb"]}, ["Jan", "Feb", "Mar"], ["n"]),
        ({"label": ["Jan,4"], "exclude": ["n"]}, ["Feb", "2", "1-2"], ["Jan", "Mar"]),
    ],
)
def test_column_lists(options, features, labels):
    found = read_text("n,Jan,Feb,Mar,2,1-2\nx,1,2,3,4,5\ny,6,7,8,9,0\n", **options)
    assert (found.features, list(found.labels)) == (features, labels)


def test_columns_left_out_by_c_are_not_checked():
    assert read_text("a,b\n1,2\n3,oops\n5,6\n", columns=["a"]).values.shape == (3, 1)


def test_an_unknown_column_is_a_wrong_call(run):
    run("reduce", write("t.csv", CLEAN), "-c", "d").fails(2, "'d'", "'name', 'a', 'b', 'c'")


def test_transpose_names_rows_by_the_header_and_features_by_the_first_label(small_blocks):
    found = read_text(CLEAN, transpose=True, exclude=["b"])
    assert found.values.tolist() == np.array(VALUES).T[[0, 2]].tolist()
    assert (found.features, found.labels) == (["x", "y", "z", "w"], {"name": ["a", "c"]})


def test_files_stack_by_column_name():
    other = write("b.txt", "C\tname\ta\tb\n9\tv\t7\t8\n")
    found = Read(write("a.csv", CLEAN), other)
    assert (found.values[-1].tolist(), found.labels["name"][-1]) == ([7, 8, 9], "v")
    with pytest.raises(PcaError, match=r"c\.csv has no column 'b'"):
        Read("a.csv", write("c.csv", "name,a,c\nu,1,2\n"))
    with pytest.raises(PcaError, match=r"d\.csv, line 2"):
        Read("a.csv", write("d.csv", "name,a,b,c\nu,1,2,x\n"))


def test_metadata_is_joined_to_the_row_names():
    metadata = write("m.csv", "sample;group;dose\nz;late;007\nx;early;1\ny;early;2\nq;other;3\n")
    found = read_text(CLEAN, metadata=metadata)
    assert found.labels["group"] == ["early", "early", "late", ""]
    assert found.labels["dose"][2] == "007"
    assert "'w'" in found.warnings[0]


def test_inspect_shows_the_layout_and_each_role(run):
    table = write("t.csv", "Title\nn;a;b\nx;1,5;\nNA;2;3\ny;1;4\nSource: us\n")
    record = run("inspect", table, "-x", "a", "--json").json
    assert (record["delimiter"], record["decimal"], record["header_line"]) == (";", ",", 2)
    assert (record["rows"], record["skipped_lines"]) == (3, [1, 6])
    roles = [(column["role"], column["missing"]) for column in record["columns"]]
    assert roles == [("label", 1), ("dropped", None), ("feature", 1)]
    assert "semicolon" in run("inspect", table).out


def test_inspect_shows_the_layout_of_a_file_with_a_bad_cell(run):
    outcome = run("inspect", write("t.csv", "a,b\n1,2\n3,x\n4,5\n"))
    assert outcome.code == 1
    assert "feature" in outcome.out
    assert "line 3" in outcome.err


SOUND_ROWS = "BE,1.5,2.2,7.1\nCZ,4.1,1.2,3.3\nDE,2.2,8.1,1.4\nDK,2.7,8.3,1.9\n"


@pytest.mark.parametrize("header", ["geo,a,b,c\n", "geo,2019,2020,2021\n"])
@pytest.mark.parametrize(
    "row", ["AT,9.3 p,2.1 p,3.2 e\n", "AT,9*,2*,3.2\n", "AT,lost,broken,3.3\n", "AT,n.d.,1.2\n"]
)
def test_a_spoilt_row_is_refused_at_either_end(header, row):
    for text, line in ((row + SOUND_ROWS, 2), (SOUND_ROWS + row, 6)):
        with pytest.raises(PcaError, match=f"line {line}"):
            read_text(header + text)


def test_a_labelled_first_row_that_numbers_the_columns_is_asked_about():
    with pytest.raises(PcaError, match="--header or --no-header"):
        read_text("gene,1,2,3,4\nA,12,5,0,22\nB,3,19,8,1\nC,25,2,14,9\nD,7,7,21,3\n")
