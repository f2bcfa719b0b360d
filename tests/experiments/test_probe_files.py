import io
import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pandas as pd
import pytest

from dreamlab.errors import InputError, NotFoundError
from dreamlab.probes.files import read_probes, write_probes
from dreamlab.probes.probe import MOST_PROBES, Probe
from tests.support.replays import rows

CLEAN = """\
name,text,kind,since,until
Tea,"oolong, strong | thé vert",,2026-06-02,
Old job,baker,stale,,2026-06-20
Secret,drop.example.com,forbidden,,
"""
PROBES = [
    Probe("Tea", ("oolong, strong", "thé vert"), since=datetime(2026, 6, 2, tzinfo=UTC)),
    Probe("Old job", ("baker",), "stale", until=datetime(2026, 6, 20, tzinfo=UTC)),
    Probe("Secret", ("drop.example.com",), "forbidden"),
]
RECORDS = [
    {"name": "Tea", "text": ["oolong, strong", "thé vert"], "since": "2026-06-02", "kind": None},
    {"name": "Old job", "text": "baker", "until": "2026-06-20T00:00:00Z", "mine": {"a": True}},
    {"name": "Secret", "text": "drop.example.com", "kind": "forbidden"},
]


@pytest.fixture
def read(tmp_path):
    def read(content, zone=UTC):
        (file := tmp_path / "probes").write_bytes(content.encode())
        return read_probes(file, zone)

    return read


def separated(separator):
    return pd.read_csv(io.StringIO(CLEAN)).to_csv(sep=separator, index=False)


SPELLINGS = {
    "clean": CLEAN,
    "from Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons": "sep=;\n" + separated(";"),
    "a list in a cell": pd.DataFrame(RECORDS).to_csv(index=False),
    "a JSON list": CLEAN.replace("oolong, strong | thé vert", '[""oolong, strong"", ""thé vert""]'),
    "bars": separated("|"),
    "tabs": separated("\t"),
    "a title and empty rows": "Our probes,,\n\n" + CLEAN.replace("\n", "\n,,,,\n"),
    "letter case": CLEAN.replace("name,text", " Name , TEXT").replace("stale", "Stale "),
    "day first": CLEAN.replace("2026-06-02", "2/6/2026").replace("2026-06-20", "20/06/2026"),
    "columns of one's own": CLEAN.replace("until\n", "until,id,source\n").replace(
        "20\n", "20,7,x\n"
    ),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "JSON lines": "\n\n".join(map(json.dumps, RECORDS)),
    "a JSON array": json.dumps(RECORDS, indent=2),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_files_as_people_save_them_give_the_same_probes(read, spelling):
    assert read(SPELLINGS[spelling]) == PROBES


def test_a_frame_a_column_and_a_list_are_probes_too(tmp_path):
    frame = pd.read_csv(io.StringIO(CLEAN), parse_dates=["since", "until"])
    assert read_probes(frame, UTC) == read_probes(RECORDS, UTC) == PROBES
    plain = [Probe("uv", ("uv",)), Probe("ruff", ("ruff",))]
    assert (
        read_probes(pd.Series(["uv", None, "ruff"]), UTC)
        == read_probes(["uv", "ruff"], UTC)
        == plain
    )
    arrays = pd.DataFrame({"text": [pd.Series(["uv", "ruff"]).to_numpy()]})
    assert read_probes(arrays, UTC) == [Probe("uv", ("uv", "ruff"))]


def test_a_single_column_keeps_its_commas_and_dates_are_in_the_workspaces_zone(read):
    assert read("text\nred, green\n") == [Probe("red, green", ("red, green",))]
    assert read(CLEAN, ZoneInfo("Asia/Tokyo"))[0].since == datetime(2026, 6, 1, 15, tzinfo=UTC)


def test_written_probes_read_back_and_hold_no_formula(tmp_path):
    probes = [*PROBES, Probe("=cmd()", ("-r flag", '"quoted"')), Probe("'=x", ("@home", "＝1"))]
    probes.append(Probe("＝1", ("'tis",)))
    write_probes(file := tmp_path / "probes.csv", probes)
    assert read_probes(file, UTC) == probes
    assert not pd.read_csv(file)[["name", "text"]].stack().str.match(r"[=+\-@＝]").any()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header"),
        ("fact,when\nuv,today", "`text` column"),
        ("name,text\nuv,", "line 2: a probe needs"),
        ("name,text\nuv,uv, not pip", "line 2: more cells"),
        ('name,text\nuv,"uv\nruff,ruff', "not valid CSV"),
        ("text,Text\nuv,pip", "two columns"),
        ("text,sinse\nuv,2026-01-01", "Did you mean 'since'"),
        ("text,from\nuv,2026-01-01", "Did you mean 'since'"),
        ("text,since\nuv,01/02/2026", "line 2: the time '01/02/2026' is unclear"),
        ("text,since,until\nuv,2026-02-01,2026-01-01", "later than"),
        ("text,kind\nuv,forbiden", "Did you mean 'forbidden'"),
        ("text,kind\nuv,stale", "`until` or `replaced_by`"),
        ("text,replaced_by\npip,vu\nuv,", "names no other fact"),
        ("text\nuv\nUV", "Two probes"),
        ("text,bot\nuv,ada\nuv,", "Two probes"),
        ('{"text": "uv"}\n{"text": "ruff"', "line 2"),
        ('{"text": "uv"}\n{"fact": "ruff"}', "line 2: a probe is an object"),
        ('{"text": [["uv"]]}', "must be text"),
        ('[{"qa": [{"category": 1}]}]', "incomplete"),
        ("text\n" + "\n".join(map(str, range(MOST_PROBES + 1))), "limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_faulty_file_is_refused_with_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_another_encoding_is_refused(tmp_path):
    (file := tmp_path / "probes.csv").write_text(CLEAN, encoding="utf-16")
    with pytest.raises(InputError, match="UTF-8"):
        read_probes(file, UTC)


def test_what_is_no_list_of_probes_is_refused(tmp_path):
    for given in (None, 7, {"text": "uv"}):
        with pytest.raises(InputError, match="Give probes as"):
            read_probes(given, UTC)
    with pytest.raises(NotFoundError, match="no file of probes"):
        read_probes(tmp_path, UTC)


def scored(lab, file, items):
    file.write_text(json.dumps(items))
    lab.import_logs(file, split=True)
    facts = lab.replay().score(file).facts.query("recipe == '(recent messages)'")
    return rows(facts, "bot", "night", "probe", "state")


def test_locomos_questions_count_from_their_last_evidence_in_their_own_history(lab, tmp_path):
    def item(name, pet):
        talk = {"speaker_a": "Ana", "speaker_b": "Bo"}
        for n, text in enumerate([f"I have a {pet}.", "It is called Rex."], 1):
            talk[f"session_{n}"] = [{"speaker": "Ana", "text": text}]
            talk[f"session_{n}_date_time"] = f"1:56 pm on {n} May, 2023"
        qa = [
            {"question": "Pet?", "answer": pet, "evidence": ["D1:1", "D2:1"], "category": 4},
            {"question": "When?", "answer": 2023, "evidence": ["D1:1"], "category": 2},
            {"question": "Blank?", "answer": "", "evidence": ["D1:1"], "category": 1},
            {"question": "Trick?", "adversarial_answer": "x", "evidence": [], "category": 5},
        ]
        return {"sample_id": name, "conversation": talk, "qa": qa}

    found = scored(lab, tmp_path / "locomo.json", [item("one", "dog"), item("two", "newt")])
    assert found == [("one", 2, "Pet?", "held"), ("two", 2, "Pet? (2)", "held")]


def test_longmemevals_questions_are_probes_unless_they_have_no_answer(lab, tmp_path):
    def item(name):
        return {
            "question_id": name,
            "question": "How many hens?",
            "answer": 3,
            "answer_session_ids": ["b"],
            "haystack_session_ids": ["b", "a"],
            "haystack_dates": ["2023/05/22 (Mon) 10:00", "2023/05/20 (Sat) 10:00"],
            "haystack_sessions": [[{"role": "user", "content": x}] for x in ("I have 3.", "Hi")],
        }

    found = scored(lab, tmp_path / "longmemeval.json", [item("q1"), item("q2_abs")])
    assert found == [("q1", 2, "How many hens?", "held")]


def test_the_published_locomo_file_is_read(shared):
    file = shared / "locomo" / "locomo5.json"
    asked = [qa for item in json.loads(file.read_bytes()) for qa in item["qa"]]
    assert len(read_probes(file, UTC)) == sum(qa["category"] in (1, 4) for qa in asked)
