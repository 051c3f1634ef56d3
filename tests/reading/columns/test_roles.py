"""Which columns are measurements, and the ways to say otherwise."""

import numpy as np
import pytest
from helpers import Listener, Read, read_text, write

from pcatool.data.block import stack_blocks
from pcatool.errors import PcaError
from pcatool.reading.columns.matching import select_for_model
from pcatool.reading.columns.selection import ColumnOptions, RequiredLabels
from pcatool.reading.load import Inputs, load_table
from pcatool.reading.options import Reading

RANDOM = np.random.default_rng(0)
CODES = RANDOM.permutation(9000)[:30] + 1000
KINDS = RANDOM.permutation(30) % 3 + 1
COUNTS = RANDOM.poisson(4, 30)
YEARS = RANDOM.integers(1950, 2020, 30)
FLAGS = KINDS % 2


def table(**columns):
    columns = {"a": RANDOM.normal(size=30).round(3), **columns, "b": RANDOM.normal(size=30)}
    rows = zip(*(np.asarray(cells).tolist() for cells in columns.values()), strict=True)
    return ";".join(columns) + "\n" + "".join(";".join(map(str, row)) + "\n" for row in rows)


def cases(values, names):
    return [pytest.param(name, values, id=name) for name in names.split(",")]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *cases(CODES, "CustomerID,ZipCode,rownames,ID_REF,userid,Sample code number,Serial No."),
        *cases(CODES, "OBJECTID,code_postal,Kundennummer,Código,序号,股票代码,subject"),
        *cases(CODES, "Numéro client,N° de commande,Num_cliente,Kundennr,Cod_postal"),
        *cases(KINDS, "class,Group,sex,Cover_Type,Pclass,block,Classe,类别,month,target"),
        *cases(YEARS, "year,YearBuilt,Jahr,Année,año,年份,birthyear,TIME_PERIOD"),
        *cases(20200101 + KINDS, "ann_date,DATE,when"),
        *cases(np.arange(30), "anything,NO"),
        *cases(np.argsort(CODES), "obs"),
        *cases(np.arange(30, 0, -1), "backwards"),
        *cases(np.char.zfill(COUNTS.astype(str), 3), "padded"),
        *cases(np.geomspace(900, 400, 30), "Wavelength (nm),m/z,波长"),
        *cases(np.arange(30) / 4, "time,ppm"),
    ],
)
def test_numbers_that_identify_classify_or_date_the_row_are_labels(name, values):
    found = read_text(table(**{name: values}), transpose=False)
    assert (found.features, found.layout["numeric_labels"]) == (["a", "b"], [name])
    assert found.labels[name] == list(map(str, values.tolist()))
    assert read_text(table(**{name: values}), columns=["1-"]).features == ["a", name, "b"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *cases(CODES, "NO,lipid,acid,leaf_number,number,visits_per_year,wild_type,ID2,Sample 1"),
        *cases(
            COUNTS,
            "class_size,No. of sites,years,code_lines,species,school,rain_days,day1",
        ),
        *cases(COUNTS, "Mo,kW,Invoice,rs1_genotype"),
        *cases(YEARS, "altitude,income_per_year,yearly_income,Jahresumsatz,年收入,Update_cost"),
        *cases(CODES, "Sulfid,Madrid,Número de clientes,psnr"),
        *cases(COUNTS, "code_smells,n_patient"),
        *cases(FLAGS, "treatment,is_group,city,up_to_date"),
        *cases(CODES / 7, "id,class,time,wavelength,income_year"),
        *cases(np.arange(58, 88), "height"),
        *cases(RANDOM.permutation(30) + 1, "judge1,rank"),
    ],
)
def test_measurements_stay_features(name, values):
    found = read_text(table(**{name: values}))
    assert (found.features, found.warnings) == (["a", name, "b"], [])


@pytest.mark.parametrize(
    ("values", "is_label"),
    [
        (np.repeat(RANDOM.permutation(85)[:51] + 11, RANDOM.integers(3, 60, 51)), True),
        (np.repeat(np.arange(1, 400, 7), 20), True),
        (np.repeat(np.arange(30), 20), True),
        (np.repeat(np.arange(1, 11), [73, 55, 52, 79, 35, 80, 88, 102, 34, 2]), True),
        (RANDOM.poisson(30, 3000), False),
        (np.repeat(np.arange(100), [150, *[4] * 99]), False),
        (RANDOM.geometric(0.03, 300) - 1, False),
        (RANDOM.integers(8, 21, 900), False),
        (RANDOM.integers(1, 20, 900) * 5, False),
    ],
)
def test_codes_with_gaps_are_told_from_counts(values, is_label):
    found = read_text("a,school\n" + "".join(f"{i % 7}.5,{x}\n" for i, x in enumerate(values)))
    assert ("school" in found.labels) == is_label


def test_one_padded_number_makes_no_code():
    assert "age" in read_text(table(age=["09", *(COUNTS[1:] + 10)])).features


def test_a_summary_row_changes_no_role():
    rows = "".join(f"r{i},{i},{2000 + i % 2},{i * i}\n" for i in range(1, 13))
    for summary in ("Total,,,650", "Mean,,2000.5,54.17"):
        assert read_text(f"n,k,year,a\n{rows}{summary}\n").features == ["a"]


def test_padding_is_no_sign_of_a_code_where_every_column_has_it():
    assert read_text("a,b\n012,007\n003,120\n").features == ["a", "b"]


def test_annotations_are_labels_only_in_their_own_kind_of_file():
    sizes = {"Start": CODES, "End": CODES + 9, "Length": COUNTS}
    assert read_text(table(Chr=["chr1"] * 30, **sizes)).features == ["a", "b"]
    assert read_text(table(**sizes)).features == ["a", *sizes, "b"]
    plink = table(FID=CODES, IID=CODES, PAT=FLAGS, MAT=FLAGS, SEX=KINDS, PHENOTYPE=CODES / 7)
    assert read_text(plink).features == ["a", "b"]


def test_turned_rows_that_identify_classify_or_date_the_samples_are_labels(run):
    rows = "Batch,1,1,2,2\nSex,M,F,M,F\nx,1.5,2.5,1,2\nyear,2001,2001,2005,2003\ny,3.5,1.5,1.7,2\n"
    found = Read(write("t.csv", "gene,A,B,C,D\n" + rows), transpose=True)
    assert (found.features, list(found.labels)) == (["x", "y"], ["name", "Sex", "Batch", "year"])
    shown = run("inspect", "-T", "t.csv", "--json").json
    features = [column["name"] for column in shown["columns"] if column["role"] == "feature"]
    assert (shown["rows"], features) == (4, ["x", "y"])


def test_a_models_feature_stays_one_in_a_turned_table(run):
    stored = write("s.csv", "name,x,year,y\nA,1.5,2001,3.5\nB,2.5,2001,1.5\nC,1.1,2005,1.7\n")
    turned = write("t.csv", "gene,A,B,C\nx,1.5,2.5,1.1\nyear,2001,2001,2005\ny,3.5,1.5,1.7\n")
    fitted = run("reduce", stored, "-c", "x,year,y", "-k", 2, "--save-model", "m.npz")
    found = run("transform", "m.npz", turned, "-T")
    np.testing.assert_allclose(found.numbers(labels=1), fitted.numbers(labels=1))


@pytest.mark.parametrize("order", [1, -1])
def test_decimals_in_any_stacked_file_make_a_measurement(order):
    paths = [write("1.csv", table(sample=CODES)), write("2.csv", table(sample=CODES / 7))]
    assert Read(*paths[::order]).features == ["a", "sample", "b"]


def test_a_gene_in_a_wide_table_may_have_any_name():
    names = [f"g{i}" for i in range(1200)]
    names[0], names[600] = "id", "YEAR"
    rows = RANDOM.poisson(9, (5, 1200))
    found = read_text("\n".join(",".join(map(str, row)) for row in [names, *rows]))
    assert list(found.labels) == ["id"]


@pytest.mark.parametrize("count", [2, 300])
def test_true_and_false_are_numbers(count):
    found = read_text("true,guess\n" + 'TRUE,false\n"False", True\n' * count)
    assert (found.features, found.values.tolist()) == (["true", "guess"], [[1, 0], [0, 1]] * count)


def test_codes_of_digits_and_of_letters_are_one_label():
    tickets = [f"PC {code}" if code % 4 == 0 else code for code in CODES.tolist()]
    assert read_text(table(fare=list(map(str, tickets)))).features == ["a", "b"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_column_of_marks_and_late_numbers_is_refused_in_either_order(order):
    rows = ["1.25,-,2.75\n"] * 12_000 + ["2.5,7,1.5\n"] * 3
    text = "a,late,b\n" + "".join(rows[::order])
    with pytest.raises(PcaError, match=r"(?s)late.*--na=-"):
        read_text(text)
    assert read_text(text, na=["-"]).features == ["a", "late", "b"]
    assert read_text(text, label=["late"]).features == ["a", "b"]


def test_a_column_of_marks_alone_is_a_label():
    assert read_text("strand,a\n+,1\n-,2\n-,4\n").labels == {"strand": ["+", "-", "-"]}


@pytest.mark.parametrize("order", [1, -1])
def test_words_that_give_way_to_numbers_are_refused_in_either_order(order):
    rows = "".join((["1.25,pending\n"] * 12_000 + ["2.5,7\n"] * 40_000)[::order])
    with pytest.raises(PcaError, match=r"(?s)'late'.*-l 2"):
        read_text("a,late\n" + rows)
    assert read_text("a,late\n" + rows, na=["pending"]).features == ["a", "late"]
    assert read_text("a,sample\n" + rows, label=["sample"] * (order < 0)).features == ["a"]


def test_sorted_codes_may_turn_from_words_to_whole_numbers():
    words = "".join(f"1.25,T{i % 9}X\n" for i in range(20_000))
    found = read_text("a,ticker\n" + words + "2.5,7203\n" * 500)
    assert (found.features, "'ticker'" in found.warnings[0]) == (["a"], True)
    with pytest.raises(PcaError, match="-l 2"):
        read_text("a,depth\n" + words + "2.5,72.03\n" * 500)


@pytest.mark.parametrize("header", ["", "shift,s1,s2\n"])
def test_evenly_spaced_points_in_front_name_the_features_of_a_turned_table(header):
    rows = "".join(
        f"{350.5 + 2 * i},{a},{b}\n" for i, (a, b) in enumerate(zip(COUNTS, KINDS, strict=True))
    )
    found = read_text(header + rows, transpose=True)
    assert (found.features[0], found.values.tolist()) == (
        "350.5",
        [COUNTS.tolist(), KINDS.tolist()],
    )


def test_rows_of_words_and_classes_become_labels_when_turned():
    text = ",s1,s2,s3\nTreated,no,no,yes\nGroup,1,2,2\ng1,5,6,9\ng2,1,8,2\nSite,x,y,x\n"
    found = read_text(text, transpose=True, exclude=["s2"])
    assert (found.features, found.values.tolist()) == (["g1", "g2"], [[5, 1], [9, 2]])
    assert found.labels == {
        "name": ["s1", "s3"],
        "Treated": ["no", "yes"],
        "Site": ["x", "x"],
        "Group": ["1", "2"],
    }
    with pytest.raises(PcaError, match="--na=ND"):
        read_text(text + "g3,ND,ND,ND\n", transpose=True)


@pytest.mark.parametrize(
    ("wanted", "features"),
    [
        ("950-1000", ["960.5", "1000"]),
        ("1000-950", ["960.5", "1000"]),
        ("990-", ["1000", "1040.5"]),
        ("2-3", ["920", "960.5"]),
        ("4-", ["1000", "1040.5"]),
    ],
)
def test_a_range_over_numeric_names_picks_by_value(wanted, features):
    text = "n,920,960.5,1000,1040.5\nx,1,2,3,5\ny,2,1,7,4\n"
    assert read_text(text, header=True, columns=[wanted]).features == features


def test_a_list_may_be_a_file():
    text = 'n,"a,b",c,@d\nx,1,2,3\ny,2,1,7\n'
    write("list.txt", "\ufeffa,b\r\n\r\nC\r\n")
    assert read_text(text, columns=["@list.txt"]).features == ["a,b", "c"]
    assert read_text(text, exclude=["n,@d"]).features == ["a,b", "c"]
    with pytest.raises(PcaError, match="cannot read the list"):
        read_text(text, columns=["@none.txt"])


def test_metadata_joins_on_a_shared_column_or_the_one_named():
    text = "name,tube,a,b\nx,7,1,2\ny,9,2,5\n"
    shared = write("shared.csv", "dose,Name\nlow,y\nhigh,x\n")
    assert read_text(text, metadata=shared).labels["dose"] == ["high", "low"]
    both = write("both.csv", "name,tube,site\nx,9,north\ny,7,south\n")
    assert read_text(text, metadata=both).labels["site"] == ["north", "south"]
    found = read_text(text, metadata=both, on="tube")
    assert (found.labels["site"], found.features) == (["south", "north"], ["a", "b"])
    with pytest.raises(PcaError, match="--on: there is no column"):
        read_text(text, metadata=both, on="plate")


def test_a_shared_column_that_joins_nothing_gives_way_to_the_first():
    metadata = write("m.csv", "sample,name\nx,Ann\ny,Bob\n")
    found = read_text(",x,y\ng1,1,2\ng2,5,3\n", transpose=True, metadata=metadata)
    assert found.labels["name"] == ["Ann", "Bob"]


def test_a_file_without_a_header_takes_the_names_of_those_that_agree():
    bare, named = write("bare.csv", "x,1,2\n"), write("ab.csv", "n,a,b\ny,3,4\n")
    found = Read(bare, named)
    assert (found.features, found.values.tolist()) == (["a", "b"], [[1, 2], [3, 4]])
    with pytest.raises(PcaError, match="header"):
        Read(bare, named, write("ba.csv", "n,b,a\nz,6,5\n"))


def test_the_layout_names_every_input_and_what_was_passed_over():
    found = Read(write("a.csv", "Title\na,b\n1,2\n"), write("b.csv", "a,b\n3,5\n# done\n"))
    assert found.layout["inputs"] == ["a.csv", "b.csv"]
    assert found.layout["passed_over"] == [
        {"file": "a.csv", "line": 1, "text": "Title"},
        {"file": "b.csv", "line": 3, "text": "# done"},
    ]


def follow(fitted, *new, allow_absent=False):
    """The values of `new` files, read under the heading of the text `fitted`."""
    with Listener() as job:
        model = load_table(
            Inputs([write("fit.csv", fitted)], Reading(), ColumnOptions()), job
        ).columns
        paths = [write(f"new{i}.csv", text) for i, text in enumerate(new)]
        found = load_table(
            Inputs(paths, Reading(), ColumnOptions()),
            job,
            model,
            lambda source: select_for_model(source, model, ColumnOptions(), job, allow_absent),
        )
        return stack_blocks(list(found.store.map(lambda block: block))).values.tolist()


def test_new_rows_are_read_with_the_decimal_mark_of_the_fit():
    german = "n;a;b\nx;4.663;6,8\ny;3.432;0,4\n"
    assert follow(german, "n;a;b\nz;2.345;4\n") == [[2345, 4]]
    assert follow(german, "n;a;b\nz;2.5;4\n") == [[2.5, 4]]
    assert follow("n;a;b\nx;1.5;2\ny;2;1\n", "n;a;b\nz;2,345;4\n") == [[2345, 4]]
    with pytest.raises(PcaError, match="--decimal"):
        follow(german, "n,a,b\nz,2.345,4\n")


def test_new_rows_must_have_percent_where_the_fit_had():
    percent = "a,b\n52%,1.5\n5%,2\n"
    assert follow(percent, "a,b\n0,1\n", "b,a\n2,30%\n") == [[0, 1], [30, 2]]
    with pytest.raises(PcaError, match=r"'a'.*with %"):
        follow(percent, "a,b\n0.30,1\n")
    with pytest.raises(PcaError, match=r"'b'.*without %"):
        follow(percent, "a,b\n30%,1%\n")


def test_a_header_of_other_years_is_not_scored_as_a_row():
    with pytest.raises(PcaError, match="no column '2019'"):
        follow("n,2019,2020,2021\nx,1,2,4\ny,2,1,7\n", "n,2020,2021,2022\nx,1,2,3\n")


def test_the_roles_of_a_model_win_over_the_rules():
    new = "a,b\n" + "".join(f"{i},{i * i}\n" for i in range(1, 7))
    assert follow("a,b\n5,1\n2,7\n", new)[-1] == [6, 36]
    assert len(follow("n,a,b\nx,5,1\ny,2,7\n", "n,a,b\nNY,1,2\nSD,1,2\n")) == 2


def test_a_model_finds_a_name_that_was_guarded_against_spreadsheets():
    assert follow("=a,b\n5,1\n2,7\n", "b,'=a\n1,2\n") == [[2, 1]]


def test_absent_features_can_be_read_as_missing():
    found = follow("a,b,c\n5,1,2\n2,7,1\n", "c,a\n3,1\n", "b,c\n5,6\n", allow_absent=True)
    np.testing.assert_array_equal(found, [[1, np.nan, 3], [np.nan, 5, 6]])


def test_a_table_of_labels_alone_loads_when_asked():
    inputs = Inputs(
        [write("t.csv", "Title,\nx,y\nred,1\nblue,2\n")],
        Reading(),
        ColumnOptions(label=["y"]),
        RequiredLabels(are_features=True),
    )
    with Listener() as job:
        found = load_table(inputs, job)
        assert (found.store.rows, found.columns.labels) == (2, ["x", "y"])


@pytest.mark.parametrize(
    ("cells", "complaint"),
    [
        (["low", "high", "mid", "7", "8"] * 6, "numbers among other text"),
        (["-"] * 20_000 + ["1.5"] * 5, "above only marks"),
        (["red", "blue"] * 10_000 + ["7"] * 100, "numbers later"),
    ],
    ids=["mixed", "marks first", "words first"],
)
def test_a_column_is_doubted_only_while_it_could_be_a_feature(run, cells, complaint):
    lines = (f"{at % 7}.5,{at % 11}.25,{cell}\n" for at, cell in enumerate(cells))
    path = write("t.csv", "a,b,odd\n" + "".join(lines))
    assert complaint in run("explain-variance", path).err
    run("reduce", write("fit.csv", "a,b\n1,2\n3,5\n4,4\n"), "--save-model", "m.npz")
    for call in (["reduce", path, "-c", "a,b"], ["transform", "m.npz", path]):
        outcome = run(*call, "-q")
        assert (outcome.err, outcome.rows[-1][0]) == ("", cells[-1])


def test_a_sorted_column_that_is_picked_is_not_taken_for_a_key():
    text = "a,b,c\n1,5,2\n3,2,9\n7,7,4\n20,1,6\n21,3,3\n"
    assert "like a key" in read_text(text, transpose=True).warnings[0]
    assert not read_text(text, transpose=True, columns=["a-c"]).warnings


@pytest.mark.parametrize("option", ["-x", "--keep"])
@pytest.mark.parametrize("turn", [[], ["-T"]])
def test_a_published_list_may_have_names_that_the_table_lacks(run, option, turn):
    table = write("t.csv", "id,a,b,c,d\na1,1,5,3,9\nb1,2,1,7,4\nc1,6,2,2,8\nd1,3,9,4,1\n")
    own = ["a1", "c1"] if turn else ["a", "c"]
    write("some.txt", "\n".join([own[0], "absent", own[1]]))
    write("none.txt", "absent\nother")
    call = ["reduce", table, "-k", 1, *turn, option]
    assert run(*call, "@some.txt").out == run(*call, ",".join(own)).out != ""
    run(*call, "@none.txt").fails(2, "'absent'")
    run(*call, f"{own[0]},absent").fails(2, "'absent'")


@pytest.mark.parametrize(("second", "warns"), [("45-59", False), ("unsure", True)])
def test_bands_with_an_open_end_are_a_plain_label(second, warns):
    found = read_text(table(ages=["25-44", second, "+60"] * 10))
    assert (list(found.labels), bool(found.warnings)) == (["ages"], warns)
