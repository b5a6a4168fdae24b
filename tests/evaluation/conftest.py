import pytest

from broadsheet.bundle.manifest import Bundle
from broadsheet.datasets.layout import read_through
from broadsheet.evaluation.baselines import BASELINES
from broadsheet.evaluation.plan import Plan
from broadsheet.evaluation.protocol import evaluate


@pytest.fixture(scope="session")
def log(newsroom):
    return read_through(newsroom)


@pytest.fixture(scope="session")
def outcome(bundle, log):
    return evaluate([Bundle(bundle)], log, Plan(baselines=list(BASELINES)))
