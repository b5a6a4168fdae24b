import csv
import io

import pytest

from broadsheet.datasets.layout import read_through, read_training
from broadsheet.errors import BroadsheetError

ENTITY = '[{"Label": "Zo\\u00eb Quill", "Type": "P"}]'
NEWS = f"""N1\tsport\tfootball\t"Never again," says coach\t\thttps://example.org/1\t{ENTITY}\t[]
N2\tnews\t\tA 12" snowfall\tIt "just kept coming.\t\t[]\t[]
N3\tnews\tlocal\tNobody saw this\t\t\t[]\t[]
"""
BEHAVIORS = """1\tU1\t11/15/2019 1:05:00 PM\tN2 N9\tN1-1 N2-0
2\tU2\t11/15/2019 9:00:00 AM\t\tN1-0 N8-1
"""


def write(folder, news=NEWS, behaviors=BEHAVIORS):
    folder.mkdir(exist_ok=True)
    (folder / "news.tsv").write_text(news, newline="")
    (folder / "behaviors.tsv").write_text(behaviors, newline="")
    return folder


def as_csv(text, separator):
    csv.writer(saved := io.StringIO(), delimiter=separator).writerows(
        line.split("\t") for line in text.splitlines()
    )
    return saved.getvalue()


def contents(log):
    return log.articles.rows(), [(split.impressions.rows(), split.histories.rows()) for split in log.splits]


def test_bare_quotes_and_empty_fields_are_kept_as_written(tmp_path):
    articles = {article.id: article for article in read_training(write(tmp_path)).article_messages()}
    assert articles["N1"].title == '"Never again," says coach'
    assert list(articles["N1"].entities) == ["Zoë Quill"]
    assert (articles["N2"].title, articles["N2"].summary) == ('A 12" snowfall', 'It "just kept coming.')


def test_ids_missing_from_the_article_table_stay_in_their_impressions(tmp_path):
    log = read_training(write(tmp_path))
    ids, [split] = log.articles["id"], log.splits
    assert [ids.gather(rows).to_list() for rows in split.impressions["shown"]] == [["N1", "N2"], ["N1", "N8"]]
    assert [ids.gather(rows).to_list() for rows in split.impressions["clicked"]] == [["N1"], ["N8"]]
    assert {user: len(rows) for user, rows, _ in split.histories.rows()} == {"U1": 2, "U2": 0}


def test_an_article_is_as_old_as_its_first_appearance(tmp_path):
    published = dict(read_training(write(tmp_path)).articles.select("id", "publish_time").rows())
    assert published["N2"] - published["N1"] == 4 * 3_600 + 300


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: "\n" + text.replace("\n", "\n\t\t\t\n") + "\n",
        lambda text: "My export\n\nID\tb\tc\td\te\n" + text,
        lambda text: "My export\t\t\t\t\n" + text,
        lambda text: as_csv(text, ","),
        lambda text: as_csv(text, ";"),
        lambda text: text.replace("11/15/2019 1:05:00 PM", "2019-11-15 13:05:00"),
        lambda text: text.replace("11/15/2019 1:05:00 PM", "11/15/19 13:05"),
        lambda text: text.replace('A 12" snowfall', '"A 12"" snowfall"'),
    ],
    ids=[
        "crlf",
        "bom",
        "empty rows",
        "title and header",
        "title",
        "commas",
        "semicolons",
        "iso time",
        "short time",
        "spreadsheet quotes",
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, resave):
    saved = read_training(write(tmp_path / "saved", resave(NEWS), resave(BEHAVIORS)))
    assert contents(saved) == contents(read_training(write(tmp_path / "clean")))


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("3\tU1\tyesterday\t\tN1-1", "expected a time.*yesterday"),
        ("3\tU1\t15/11/2019 9:00:00 AM\t\tN1-1", "expected a time"),
        ("3,U1,11/15/2019 9:00:00 AM,,N1-1", "expected the fields"),
        ("3\tU1\t11/15/2019 9:00:00 AM\t\tN1-1 N2-7", "expected every article to end in -0 or -1.*N2-7"),
        ("3\t\t11/15/2019 9:00:00 AM\t\tN1-1", "the user id is empty"),
        ("3\tU1\t11/15/2019 9:00:00 AM\t\t", "the impression has no articles"),
    ],
)
def test_a_bad_row_is_named_by_file_and_line(tmp_path, line, problem):
    with pytest.raises(BroadsheetError, match=f"behaviors.tsv, line 4: {problem}"):
        read_training(write(tmp_path, behaviors=f"{BEHAVIORS}\n{line}\n"))


def test_the_official_folders_are_read_in_time_order_and_the_test_split_has_no_labels(tmp_path):
    write(tmp_path / "MINDlarge_train")
    write(tmp_path / "MINDlarge_dev", behaviors=BEHAVIORS.replace("11/15", "11/16"))
    write(tmp_path / "MINDlarge_test", behaviors="1\tU1\t11/20/2019 9:00:00 AM\tN2\tN1 N3\n")
    assert [split.name for split in read_through(tmp_path).splits] == ["MINDlarge_train", "MINDlarge_dev"]
    assert [split.labelled for split in read_through(tmp_path, "MINDlarge_test").splits] == [
        True,
        True,
        False,
    ]
    with pytest.raises(BroadsheetError, match="no click labels"):
        read_training(tmp_path / "MINDlarge_test")


def test_splits_that_overlap_in_time_are_refused(tmp_path):
    write(tmp_path / "train")
    write(tmp_path / "dev")
    with pytest.raises(BroadsheetError, match="dev starts 14,700 seconds before train ends"):
        read_through(tmp_path)


def test_training_never_opens_a_later_split(tmp_path):
    write(tmp_path / "train")
    write(tmp_path / "dev", behaviors="not a log")
    assert len(read_training(tmp_path).splits) == 1


def test_the_real_sample_is_read_whole(real_data):
    log = read_through(real_data / "mind")
    assert [len(split.impressions) for split in log.splits] == [5_630, 5_411]
    assert len(log.articles) == 51_282
