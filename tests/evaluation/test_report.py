import json
import shutil
from dataclasses import replace
from zipfile import ZipFile

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import sync_playwright
from typer.testing import CliRunner

from broadsheet.bundle.manifest import Bundle
from broadsheet.cli.main import app
from broadsheet.datasets.log import Split
from broadsheet.evaluation.plan import Plan
from broadsheet.evaluation.protocol import evaluate
from broadsheet.evaluation.report import write_report
from broadsheet.evaluation.submission import write_submission
from tests.harness import require

MARKUP = "<img src=x><b>&amp;<!--<script>"


def command(*arguments):
    return CliRunner().invoke(app, ["evaluate", *map(str, arguments)])


@pytest.fixture(autouse=True, scope="module")
def small_map():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("broadsheet.evaluation.exhibits._MAPPED", 60)
        yield


@pytest.fixture(scope="module")
def results(bundle, newsroom, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    for split, name in (("train", "train"), ("dev", f"dev {MARKUP}")):
        news = shutil.copytree(newsroom / split, folder / "data" / name) / "news.tsv"
        rows = [line.split("\t") for line in news.read_text().splitlines()]
        news.write_text("\n".join("\t".join((a, f"</script>{MARKUP}{b}", *rest)) for a, b, *rest in rows))
    second = shutil.copytree(bundle, folder / MARKUP)
    run = command(bundle, second, folder / "data", "--out", folder, "--baselines", "trending, random")
    assert run.exit_code == 0, run.exception
    return folder, run.stdout


@pytest.fixture(scope="module")
def browser():
    require(chromium := shutil.which("chromium"), "chromium is not on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as running:
        yield running


def opened(browser, path):
    """At a phone's width. It must ask for nothing, raise nothing and fit."""
    page, faults = browser.new_page(viewport={"width": 375, "height": 700}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
    page.goto(path.as_uri())
    assert faults == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.locator(".chart").count() == page.locator(".chart.js-plotly-plot").count() > 0
    return page


def test_metrics_json_has_the_first_bundle_flat_and_every_model_with_intervals(results, bundle):
    folder, printed = results
    metrics = json.loads((folder / "metrics.json").read_text())
    assert list(metrics["models"]) == [bundle.name, MARKUP, "random", "trending"]
    for key in ("auc", "ndcg@5", "feed_hr@10", "page_hr@10/0.25", "page_ils", "trending_hr@10", "recall/all"):
        low, high = metrics["models"][bundle.name]["intervals"][key]
        assert low < metrics[key] == metrics["models"][bundle.name]["figures"][key] < high
    for name, model in metrics["models"].items():
        [line] = [line for line in printed.splitlines() if line.startswith(f"{name} ")]
        assert f"{model['figures']['auc']:.4f}" in line
    assert (
        ZipFile(folder / "prediction.zip").read("prediction.txt") == (folder / "prediction.txt").read_bytes()
    )


def test_the_report_shows_every_model_on_a_phone_and_keeps_names_as_text(results, browser):
    folder, _ = results
    page, models = opened(browser, folder / "report.html"), json.loads((folder / "metrics.json").read_text())
    shown = page.locator("[data-key='auc'] .figure").all_inner_texts()
    assert shown == [f"{model['figures']['auc']:.3f}" for model in models["models"].values()]
    assert page.locator("h1").inner_text().endswith(f"dev {MARKUP}")
    for chart, curve in ((page.locator("#map .chart"), 0), (page.locator(".chart").first, 1)):
        chart.evaluate(f"chart => Plotly.Fx.hover(chart, [{{curveNumber: {curve}, pointNumber: 0}}])")
        assert MARKUP in chart.locator(".hovertext").text_content()
    assert page.locator("img, b").count() == 0


def test_thirteen_models_fit_the_page(bundle, log, browser, tmp_path):
    outcome = evaluate([Bundle(bundle)], log, Plan("leave-one-out", sample_size=20))
    many = [replace(outcome.results[0], name=f"a_long_name_{number}" * 2) for number in range(13)]
    write_report(tmp_path / "report.html", replace(outcome, results=many))
    page = opened(browser, tmp_path / "report.html")
    marks = page.locator("#overview table .mark").evaluate_all("all => all.map(m => m.style.background)")
    assert len(set(marks)) == 13


@pytest.mark.parametrize("protocol", ["replay", "frozen", "leave-one-out", "pipeline"])
def test_a_log_of_one_impression_without_a_history_gets_a_report(bundle, newsroom, tmp_path, protocol):
    (tmp_path / "dev").mkdir()
    shutil.copy(newsroom / "dev" / "news.tsv", tmp_path / "dev")
    (tmp_path / "dev" / "behaviors.tsv").write_text("1\tU1\t11/15/2019 8:55:22 AM\t\tA1-0 A2-1 A1-0\n")
    run = command(bundle, tmp_path, "--out", tmp_path / "out", "--protocol", protocol, "--baselines", "all")
    assert run.exit_code == 0, run.exception
    assert "nan" not in run.stdout


def test_an_unknown_baseline_is_refused_with_the_choices(bundle, newsroom, tmp_path):
    error = command(bundle, newsroom, "--out", tmp_path, "--baselines", "random,best").exception
    assert "best is unknown; say all, or some of random,popularity" in str(error)


def test_an_ebnerd_submission_keeps_a_line_for_each_repeated_id(tmp_path, monkeypatch):
    monkeypatch.setattr("broadsheet.evaluation.submission._BATCH", 2)
    test = Split("test", pl.DataFrame({"id": ["7", "0", "0"], "shown": [[1, 2, 3], [1, 2], [1, 2]]}), None)
    archive = write_submission(tmp_path, test, np.float32([0.2, 0.1, 0.3, 1, 2, 2, 1]), "ebnerd")
    assert ZipFile(archive).read("predictions.txt") == b"7 [2,3,1]\n0 [2,1]\n0 [1,2]\n"
