"""Writes report.html, one page that needs nothing outside itself."""

from functools import partial
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from broadsheet.evaluation import charts, reasons
from broadsheet.evaluation.exhibits import article_map, examples
from broadsheet.evaluation.feeds import NEIGHBOURS, SOURCES, TRENDING_LISTS
from broadsheet.evaluation.holdout import NEGATIVES
from broadsheet.evaluation.outcome import Outcome
from broadsheet.evaluation.tables import table
from broadsheet.evaluation.visit import COLD_CLICKS


def write_report(path: Path, outcome: Outcome) -> None:
    templates = Environment(
        loader=PackageLoader("broadsheet.evaluation", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    results = outcome.results
    templates.globals.update(
        outcome=outcome,
        plan=outcome.plan,
        sample=outcome.sample,
        results=results,
        bundles=[result for result in results if result.manifest],
        colour=charts.colour,
        table=partial(table, results),
        curves=partial(charts.curves, results),
        against=partial(charts.against, results),
        trade_off=charts.trade_off,
        examples=partial(examples, outcome),
        article_map=partial(article_map, outcome.catalog),
        plotly=get_plotlyjs,
        reasons=reasons,
        COLD_CLICKS=COLD_CLICKS,
        NEGATIVES=NEGATIVES,
        NEIGHBOURS=NEIGHBOURS,
        SOURCES=SOURCES,
        TRENDING_LISTS=TRENDING_LISTS,
    )
    # A folder's name may hold bytes that are not UTF-8.
    path.write_text(templates.get_template("report.html").render(), encoding="utf-8", errors="replace")
