import openpyxl
import pytest
from click.testing import CliRunner

from thali.cli.main import main
from thali.domain.places.school import School
from thali.store import schools

LIST = """UDISE Code,Name,Village,Block,District,Category,Remarks,Opened
10170100101,PS DHARAMPUR,Dharampur,Amnour,सारण,Primary,,01/02/2003
10170100102,MS DHARAMPUR,Dharampur,Amnour,,Middle,leaking roof,
"""
FIRST = School(
    "10170100101", "PS DHARAMPUR", "Dharampur", "Amnour", "Saran", "Bihar", None, "Primary"
)


@pytest.fixture
def run(rig, database_url, tmp_path):
    env = {"THALI_DATABASE_URL": database_url, "THALI_HOME": str(tmp_path)}
    return lambda *args: CliRunner().invoke(main, ["schools", *map(str, args)], env=env)


@pytest.fixture
def load(run, tmp_path):
    def load_text(text, *options):
        (path := tmp_path / "schools.csv").write_text(text, encoding="utf-8")
        return run("import", path, *options)

    return load_text


@pytest.fixture
def listed(rig):
    def school(code):
        with rig.store.read() as connection:
            return schools.by_id(connection, [code]).get(code)

    return school


def test_a_list_is_loaded_with_districts_by_their_names_or_else_their_codes(load, listed):
    done = load(LIST)
    assert (done.exit_code, done.stdout) == (0, "2 schools: 2 new, 0 changed, 0 the same.\n")
    assert "line" not in done.stderr
    assert listed(FIRST.id) == FIRST
    assert listed("10170100102").district == "Saran"


def test_loading_again_says_what_changed_and_the_old_name_no_longer_finds_it(load, run):
    load(LIST)
    again = LIST.replace("MS DHARAMPUR,Dharampur", "MS SITALPUR,Sitalpur") + "10170100103,PS X\n"
    assert load(again).stdout == "3 schools: 1 new, 1 changed, 1 the same.\n"
    assert "10170100102" in run("find", "सीतलपुर").stdout
    assert "10170100102" not in run("find", "dharampur").stdout


def test_a_file_of_codes_and_kitchens_keeps_the_names_and_the_stated_district(load, listed):
    load("school_id,school_name,district\n10170100101,PS DHARAMPUR,Patna\n")
    load("school_id,kitchen_id\n10170100101,K-12\n")
    school = listed("10170100101")
    assert (school.name, school.district, school.kitchen_id) == ("PS DHARAMPUR", "Patna", "K-12")


def test_bad_rows_are_reported_and_the_rest_is_loaded(load, listed):
    rows = ",PS NO CODE\n1.02E+10,PS ROUNDED\n10170100101,PS OTHER\n10170100105," + "x" * 300
    done = load(f"{LIST}{rows}\nSource: the district office\n")
    assert done.exit_code == 1
    assert "line 4: refused: it has no school code" in done.stderr
    assert "a spreadsheet rounded" in done.stderr
    assert "line 6: refused: line 2 has the same code, 10170100101, with another" in done.stderr
    assert "5 of 7 rows were refused" in done.stderr
    assert listed(FIRST.id) == FIRST


def test_unknown_districts_and_codes_of_other_districts_are_reported(load, listed):
    done = load("code,name,district\n10170100101,A,Zone Four\nS-2,B,Zone Four\n10170100103,C,Patna")
    assert "'Zone Four' is not known" in done.stderr
    assert "1 in Saran, 1 in Zone Four" in done.stderr
    assert "listed in Patna, as the file says, but with a code of Saran: line 4" in done.stderr
    assert listed("10170100103").district == "Patna"


def test_the_code_or_an_option_says_which_aurangabad(load, listed):
    load("code,name,district\n27190100101,A,Aurangabad\n10340100101,B,Aurangabad\nS-1,C,Aurangabad")
    assert [listed(code).state for code in ("27190100101", "10340100101", "S-1")] == [
        "Maharashtra",
        "Bihar",
        None,
    ]
    load("code,name\nS-2,D\n", "--state", "BR", "--district", "aurangabad")
    assert (listed("S-2").state, listed("S-2").district) == ("Bihar", "Aurangabad")


def test_a_workbook_that_dropped_a_codes_first_zero_is_loaded(run, listed, tmp_path):
    book = openpyxl.Workbook()
    for row in (["Schools of the block"], ["UDISE", "School", "Village"], [9270100101, "A", "B"]):
        book.active.append(row)
    book.save(tmp_path / "list.xlsx")
    assert run("import", tmp_path / "list.xlsx").exit_code == 0
    assert listed("09270100101").state == "Uttar Pradesh"


def test_a_file_without_codes_is_refused_with_the_cure(load, listed):
    done = load("Ref,School\n10170100101,PS DHARAMPUR\n")
    assert done.exit_code == 2
    assert '--map school_id="HEADER"' in done.stderr
    load("Ref,School\n10170100101,PS DHARAMPUR\n", "--map", "school_id=Ref")
    assert listed("10170100101").name == "PS DHARAMPUR"


def test_a_rounded_code_is_refused_under_a_plain_header_too(load):
    done = load("Code,Name\n10170100101,A\n1.02E+10,B\n")
    assert (done.exit_code, done.stdout) == (1, "1 school: 1 new, 0 changed, 0 the same.\n")


def test_a_removed_school_is_no_longer_found(load, run):
    load(LIST)
    assert run("remove", FIRST.id).stdout == "Removed 1 school.\n"
    assert FIRST.id not in run("find", "dharampur").stdout
    assert run("remove", FIRST.id).exit_code == 2
