"""A scripted model that dreams, writes probes and judges, telling the requests apart."""

import json

from tests.support.model_server import Says, digest_of, edits, text_of
from tests.support.replays import speech_of


def kind_of(request):
    system = request["messages"][0]["content"]
    openings = {
        "You are writing a test": "probes",
        "You check which entries": "match",
        "You check the entries": "truth",
    }
    return next((kind for words, kind in openings.items() if system.startswith(words)), "dream")


def data_of(request):
    return json.loads(request["messages"][1]["content"])


def write_probes(request):
    """One for each message, which replaces a known one that begins with the same two words."""
    known = json.loads(text_of(request).split("<known>\n")[1].split("\n</known>")[0])
    messages = [m for talk in digest_of(request)["conversations"] for m in talk["messages"]]
    facts = [
        {
            "question": f"{' '.join(m['text'].split()[:2])} what?",
            "fact": m["text"],
            "sources": [{"id": m["id"], "quote": m["text"][:20].upper()}],
            "weight": 3 if "allergic" in m["text"] else 1,
            "replaces": next(
                (int(n) for n, old in known.items() if old.split()[:2] == m["text"].split()[:2]), 0
            ),
        }
        for m in messages
    ]
    return Says(json.dumps({"facts": facts}))


def match(request):
    """Whatever the letter case. An entry that has only a fact's first two words holds a part."""
    data, pairs = data_of(request), []
    for fact in data["facts"]:
        wording = fact["wordings"][0].lower()
        for entry in data["entries"]:
            text = entry["text"].lower()
            if wording in text or text == " ".join(wording.split()[:2]):
                holds = "wholly" if wording in text else "partly"
                numbers = {"fact": fact["fact"], "entry": entry["entry"]}
                pairs.append(numbers | {"holds": holds, "reason": "same words"})
    return Says(json.dumps({"pairs": pairs}))


def truth(request):
    data = data_of(request)
    said = {text.lower(): n for day in data["days"] for n, _, text in day["messages"]}
    found = [(each["entry"], said.get(each["text"].lower(), 0)) for each in data["entries"]]
    rulings = [
        {"entry": entry, "message": number, "finding": "supported" if number else "invented"}
        for entry, number in found
    ]
    return Says(json.dumps({"entries": rulings}))


def dream(request):
    """Keeps what is said, as far as its prompt says: `Keep N .` a night, or all."""
    system = request["messages"][0]["content"]
    most = int(system.split()[1]) if system.startswith("Keep ") else None
    invented = [f"Owns castle {len(text_of(request))}"] * ("Invent" in system)
    return edits(*speech_of(request)[:most], *invented)


def all_in_one(**others):
    answers = {"probes": write_probes, "match": match, "truth": truth, "dream": dream} | others

    def answer(request):
        step = answers[kind_of(request)]
        return step(request) if callable(step) else step

    return answer
