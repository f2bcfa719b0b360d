"""Figures, tables and a paragraph of method."""

import csv

import pandas as pd
import pytest

from dreamlab.errors import InputError

HOSTILE = r"=1+1 $\bad{$ & <b>_x_|[y]"
FIGURES = ["recall_by_night", "recall_by_cap", "recall_by_cost", "losses_by_cause"]


def test_the_figures_show_the_scores(bot, recipes):
    scores = bot.compare(recipes, memory_cap=[1000, 2000])
    figures = scores.plot()

    assert list(figures) == FIGURES and figures._repr_html_().count("<img") == 4
    night, cap, cost, cause = (figure.axes[0] for figure in figures.values())
    assert [t.get_text() for t in figures["recall_by_cap"].legends[0].texts] == ["keep6", "keep2"]
    assert night.lines[0].get_xydata().tolist() == [[0, 1], [1, 1], [2, 1], [3, 1]]
    assert list(cap.lines[1].get_xdata()) == [1000, 2000]
    for axes in (cap, cost):
        assert list(axes.lines[1].get_ydata()) == pytest.approx([1 / 3] * 2)
    assert [bar.get_width() for bar in cause.patches] == [0, 32]
    flawless = bot.compare(recipes["keep6"]).plot()["losses_by_cause"].axes[0]
    assert len(flawless.get_yticklabels()) == 1 and not flawless.patches


def test_saved_text_stays_text_in_every_format(bot, recipes, tmp_path):
    scores = bot.compare({HOSTILE: recipes["keep2"], "_all": recipes["keep6"]})
    folder = tmp_path / "paper" / "results"

    written = scores.save(folder)

    assert sorted(written) == sorted(folder.iterdir())
    assert all((folder / f"{name}.pdf").read_bytes().startswith(b"%PDF") for name in FIGURES)
    board = list(csv.DictReader((folder / "leaderboard.csv").read_text().splitlines()))
    assert [row["recipe"] for row in board] == ["_all", f"'{HOSTILE}"]
    assert pd.read_csv(folder / "nights.csv")["held"].tolist() == scores.nights["held"].tolist()
    for name in ("leaderboard", "method"):
        latex, markdown = ((folder / f"{name}.{kind}").read_text() for kind in ("tex", "md"))
        assert (
            r"\$\textbackslash{}bad\{\$ \& \textless{}b\textgreater{}\_x\_\textbar{}{[}y" in latex
        )
        assert r"\<b\>\_x\_\|\[y\]" in markdown


def test_the_method_says_only_what_was_done(run, tmp_path):
    def method(scores):
        scores.save(tmp_path)
        return (tmp_path / "method.md").read_text()

    judged = method(run.scores)
    for words in ("A judge, openai/scripted,", "A model wrote 24", "invented", "run once", "2,200"):
        assert words in judged
    assert "A person ruled" not in judged

    run.overrule("Locker 15 holds ropes", "Locker 10 holds ropes", True)
    worded = method(run.score(["Locker 15 holds ropes"]))
    assert "the probe's words" in worded and "A person ruled on 1 pair" in worded
    assert "judge" not in worded and "A model wrote" not in worded


def test_without_probes_there_is_nothing_to_draw(bot, tmp_path):
    with pytest.raises(InputError, match="no fact"):
        bot.replay().score().save(tmp_path / "paper")
    assert not (tmp_path / "paper").exists()


def test_every_frame_can_be_plotted_and_written(lab, run, tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    scores, views = run.scores, lab.sql("show tables")["name"]
    frames = [getattr(lab.frames, view)() for view in views]
    for frame in (*frames, scores.leaderboard, scores.nights, scores.losses, scores.probes):
        frame.to_parquet(tmp_path / "frame.parquet")
        assert pd.read_parquet(tmp_path / "frame.parquet").shape == frame.shape
        assert frame.columns[0] in frame.to_markdown()
    assert len(scores.nights.plot(x="night", y="recall").lines) == 1
