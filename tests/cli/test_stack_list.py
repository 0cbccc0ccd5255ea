from pathlib import Path

import pytest

from chalicelib.cli.stack_list import MAX_BYTES, read_stack_list
from chalicelib.errors import BadInputError

A, B, C = (f"arn:aws:cloudformation:us-east-1:011111111111:stack/{n}/1a-2b" for n in "ABC")
LISTS = Path(__file__).parents[1] / "fixtures/lists"


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        file = tmp_path / "list.csv"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_stack_list(file, **options)

    return read


@pytest.mark.parametrize(
    "content",
    [
        f"{A}\n{B}",
        f"{A}\r{B}\r",
        f"\ufeff {A}\u00a0\r\n\r\n{B}\r\n{A}\r\n",
        f"# reviewed\n{A}\n# {C}\n{B}\n",
        f"Stack ID,\n{A},\n{B},\n",
        f'Leaks, May\n\nName,Stack ID,Notes,Retire\nA,{A},"old, and\nunused",y\n,,\nB,"{B}",,y\n',
        f"sep=;\nRemove;Stack ID;Cost\n1;{A};1,5\n1;{B};1\n0;{C};0\n",
        f"retire\tARN\tOwner\nx\t{A}\tJosé\nx\t{B}\t\n".encode("cp1252"),
        f"| Retire | Id |\n|---|---|\n| x | {A} |\n| x | {B} |\n| | {C} |\n",
        f"replaced by,stack_id,retire\n{C},{A},yes\n,{B},yes\n",
        f"retire,action,stack_id\nyes,delete,{A}\nx,remove,{B}\n,keep,{C}\n",
        f"retire,keep,stack_id\nyes,,{A}\nyes,no,{B}\n,x,{C}\n",
        f"retire,stack_id\nyes,{A}\nretire,stack_id\nyes,{B}\n",
        f"retire,account_name,description,stack_id\nyes,x,Keep warm,{A}\nyes,no,,{B}\n",
        f"Title\nRetire?;stack_id\nYES;{A}\n;{C}\nx;{B}\n",
        f"#,stack_id,Decision\n1,{A},delete\n2,{B},Delete\n3,{C},keep\n",
        f"# reviewed\nretire,stack_id\n# by Ana\nyes,{A}\n#yes,{C}\nyes,{B}\nTotal,2\n",
        f"Decision,cleanup Q3\nteam,Stack-ARN,Delete:\nweb,{A},x\nweb,{B},x\nweb,{C},\n",
        f"stack_id,retire\n{A},TRUE\n{B},TRUE\n{C}\n",
    ],
)
def test_a_list_as_people_save_it_gives_the_stacks_they_chose(read, content):
    assert read(content).ids == (A, B)


@pytest.mark.parametrize("name", ["german.csv", "status.csv", "ticks.csv"])
def test_a_decision_in_the_reviewers_own_words_is_refused_until_it_is_in_ours(read, name):
    with pytest.raises(BadInputError, match=r"several columns.*headed retire.*--all-rows"):
        read_stack_list(LISTS / name)
    lines = (LISTS / name).read_text(encoding="utf-8").splitlines()
    marks = ("retire", "yes", "", "yes")
    marked = "\n".join(f"{m},{row.partition(',')[2]}" for m, row in zip(marks, lines, strict=True))
    assert [stack_id.split("/")[1] for stack_id in read(marked).ids] == ["OldApi", "Spike"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{A},alt\n{B},bleibt\n", "line 1: it has several columns"),
        (f"x,{A}\n,{B}\n", "line 1: it has several columns"),
        (f"{A}\n{B};bleibt\n", "line 2: it has several columns"),
        (f"Delete\nx,{A}\nx,{B}\n", "line 2: it has several columns"),
        (f"stack_id,keep\n{A},\n{B},x\n", "line 3: it has several columns"),
        (f"stack_id,не delete\n{A},x\n{B},x\n", "line 2: it has several columns"),
        (f"stack_id,OK to go?\n{A},\n{B},\n", "line 1: the heading"),
        (f"{A}\n{B} is still used\n", "line 2: the remark 'is still used'"),
        (f"{A}\n{B}  # finance needs it\n", "line 2: the remark '# finance"),
        (f"{A}\nStill needed:\n{B}\n", "line 2: the remark 'Still needed:'"),
        (f"# to go\n{A}\n# to stay\n{B}\n", "line 3: the remark '# to stay'"),
        (f"#go,stay\n,{A}\n,{B}\n", "line 1: the heading '#go, stay'"),
        (f"# {C}\n# to stay\n{A}\n{B}\n", "line 2: the remark '# to stay'"),
        (f"{A}\n# {C} and all below stay\n{B}\n", "line 2: the remark"),
        (f"🚫 retire\n{A}\n{B}\n", "line 1: the heading"),
        (f"Keep\n{A}\n{B}\n", "line 1: the heading 'Keep'"),
        (f"retire,stack_id\n,{A}\n,{B}\n", "no row is marked"),
    ],
)
def test_words_beside_unmarked_ids_are_refused_unless_every_row_is_meant(read, content, cause):
    with pytest.raises(BadInputError, match=f"{cause}.*--all-rows"):
        read(content)
    assert read(content, all_rows=True).ids == (A, B)


@pytest.mark.parametrize(
    ("head", "cause"),
    [
        ("Decision,cleanup Q3\nstill needed,stack_id", "no column is headed retire"),
        ("Action,review Q3\nneeded,stack_id", "no column is headed retire"),
        ("Decision:,cleanup Q3\nkeep,stack_id", "no column is headed retire"),
        ("Decision,cleanup Q3", "line 1: this may be a title"),
        ("still needed,stack_id\nDecision,cleanup Q3", "line 2: this may be a title"),
        ("do not,stack\ndelete,id", "line 1: 'do not' may change"),
        ("do not,stack\nretire,id", "line 1: 'do not' may change"),
        ("Do not,\ndelete,stack_id", "line 1: 'Do not' may change"),
        *(
            (f"{heading},stack_id", "no column is headed retire")
            for heading in ("🚫 delete", "delete ❌", "¬delete", "!delete", "-delete", "~~delete~~")
        ),
    ],
)
def test_a_mark_counts_only_under_a_plain_heading_in_the_row_of_headings(read, head, cause):
    rows = f"no,{A}\nyes,{B}\n"
    with pytest.raises(BadInputError, match=cause):
        read(f"{head}\n{rows}")
    assert read(f"delete,stack_id\n{rows}").ids == (B,)


@pytest.mark.parametrize("heading", ["retire", "Retire!"])
@pytest.mark.parametrize("mark", ["no", "", "maybe"])
def test_all_rows_does_not_overrule_a_decision_column(read, heading, mark):
    with pytest.raises(BadInputError, match="line 3"):
        read(f"{heading},stack_id\nyes,{A}\n{mark},{B}\n", all_rows=True)


def test_rows_that_are_passed_over_are_counted(read):
    found = read(f"retire,stack_id\nyes,{A}\nno,{B}\nyes,OnlyAName\n")
    assert (found.ids, found.declined, found.skipped_lines) == ((A,), 1, (4,))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no stack id"),
        ("Api\nDb\n", "no stack id"),
        (f"{A}\n".encode("utf-16"), "UTF-8"),
        (b"PK\x03\x04\x00\xff", "UTF-8"),
        (f"{A[:-6]}\n{B}\n", "line 1: .* is not a stack id"),
        (f"retire,stack_id\nyes,{A} (not yet)\n", "line 2: .* is not a stack id"),
        (f"{A},{B}\n", "several columns"),
        (f"retire,stack_id\n,{A}\n", "no row is marked"),
        (f"retire,stack_id\nyes,{A}\nmaybe,{B}\n", "line 3: 'maybe' is neither"),
        (f"retire,stack_id\nyes,{A}\nno,{A}\n", "line 3: an earlier row"),
        (f"retire,stack_id\nyes # not yet,{A}\n", "line 2: .* is neither"),
        (f"retire,stack_id\nx,{A}\n✓,{B}\n", "line 3: '✓' is neither"),
        (f"retire,stack_id\nno,{A}\n", "no row is marked to go"),
        (f"retire,delete,stack_id\nyes,no,{A}\n", "line 2: its decision columns disagree"),
        (f"retire,retire,stack_id\n,yes,{A}\n", "line 2: its decision columns disagree"),
        (f"retire,keep,stack_id\nyes,until May,{A}\n", "line 2: .* column 2 may mean"),
        (f"retire,needed,stack_id\nyes,,{A}\nyes,✓,{B}\n", "line 3: .* column 2 may mean"),
        (f"retire,stack_id,agreed\nyes,{A},No\n", "line 2: .* column 3 may mean"),
        (f"retire,stack_id\nyes,{A},KEEP for audit\n", "line 2: .* column 3 may mean"),
        (f"retire,stack_id\nx,{A}\n\nkeep,stack_id\nx,{B}\n", "line 4: a table with other"),
        (f"retire,stack_id\nx,{A}\nKEEP THESE\nx,{B}\n", "line 3: 'KEEP THESE' may change"),
        (f"retire,stack_id\nx,{A}\n#keep,arn\nx,{B}\n", "line 3: '#keep, arn' may change"),
        (f'retire,stack_id,note\nx,{A},"old\nno,{A},\n', "close its quotation mark"),
        pytest.param("x" * (MAX_BYTES + 1), "16 MiB", id="huge"),
    ],
)
def test_an_ambiguous_list_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(BadInputError, match=f"list.csv.*{cause}"):
        read(content)
