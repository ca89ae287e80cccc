"""The examples run and measure what they should, and the generated pages are current."""

import runpy
from pathlib import Path

import pytest

from docs import generate

ROOT = Path(__file__).parents[2]


@pytest.fixture
def figures(capsys):
    def run(name):
        runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
        lines = (line.rpartition(": ") for line in capsys.readouterr().out.splitlines())
        return {label: float(figure) for label, _, figure in lines}

    return run


def test_breast_cancer(figures):
    said = figures("breast_cancer")
    assert said["ten trees, mode"] > said["one tree"] > 0.9
    assert (
        min(said["1 network"], said["5 networks"], said["10 networks"], said["mixed with random, stack"])
        > 0.96
    )
    assert said["weight of random in the stack"] < 0.05


def test_wine_reaches_the_published_figures(figures):
    said = figures("wine")
    published = {"hard voting": 0.93, "random forest": 1.0, "bagging, out of bag": 0.97}
    # Two standard errors of an accuracy near 0.95 on 178 rows are 0.033.
    assert all(said[name] > figure - 0.035 for name, figure in published.items())
    assert min(said["adaboost"], said["gradient boosting"]) > 0.92


def test_iris_is_within_sampling_error_of_the_published_figures(figures):
    said = figures("iris")
    published = {"knn": 0.91, "random_forest": 0.91, "naive_bayes": 0.92, "stacking": 0.95}
    # Two standard errors of an accuracy near 0.92 on 150 rows are 0.044.
    assert {name: said[name] for name in published} == pytest.approx(published, abs=0.045)


def test_following_drift_beats_retraining_which_beats_training_once(figures):
    said = figures("drifting_stream")
    assert (
        said["a tree per chunk"] - 0.1
        > said["a tree retrained on all rows"]
        > said["a tree trained once"] + 0.1
    )


@pytest.mark.parametrize("name", generate.PAGES)
def test_the_reference_pages_are_current(name):
    assert (ROOT / "docs" / name).read_text("utf-8") == generate.page(name), "run: python -m docs.generate"
