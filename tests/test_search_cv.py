"""`SearchCV`, by scikit-learn's conventions."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_iris
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from antgpu import Choice, InputError, Real
from antgpu.sklearn import SearchCV

X, Y = load_iris(return_X_y=True)
SPACE = {
    "C": Real(1e-3, 100, log=True),
    "kernel": Choice({"linear": {}, "rbf": {"gamma": Real(1e-3, 1, log=True)}}),
}


def test_its_results_are_those_of_cross_validation():
    search = clone(SearchCV(SVC(), SPACE, evaluations=15, cv=3)).fit(X, Y)
    results = search.cv_results_
    assert search.best_score_ == cross_val_score(SVC(**search.best_params_), X, Y, cv=3).mean() > 0.97
    assert search.best_score_ == max(results["mean_test_score"]) == search.result_.fun
    assert results["param_gamma"].mask.tolist() == [it["kernel"] == "linear" for it in results["params"]]
    assert is_classifier(search) and len(results["params"]) == 15
    assert (
        pickle.loads(pickle.dumps(search)).predict(X).tolist() == search.best_estimator_.predict(X).tolist()
    )


def test_a_pipeline_may_choose_its_step_and_be_nested():
    pipeline = Pipeline([("scale", StandardScaler()), ("model", SVC())])
    space = {"model": Choice({GaussianNB(): {}, SVC(): {"model__C": Real(0.1, 10, log=True)}})}
    search = SearchCV(pipeline, space, evaluations=5, cv=2)
    assert cross_val_score(search, X, Y, cv=2).mean() > 0.9
    assert not any(hasattr(model, "classes_") for model in space["model"].choices)


@pytest.mark.slow
def test_jobs_change_no_result():
    alone, together = (SearchCV(SVC(), SPACE, evaluations=8, n_jobs=it).fit(X, Y) for it in (None, 2))
    assert alone.cv_results_["params"] == together.cv_results_["params"]


def test_every_candidate_gets_the_same_folds_and_groups_are_passed_on():
    idle = {"cache_size": (100, 200)}
    shuffled = SearchCV(SVC(C=0.1), idle, evaluations=4, cv=KFold(3, shuffle=True)).fit(X, Y)
    assert len(set(shuffled.cv_results_["split0_test_score"])) == 1
    grouped = SearchCV(SVC(), idle, evaluations=1, cv=GroupKFold(3)).fit(X, Y, groups=Y)
    assert grouped.best_score_ == 0


def test_refit_names_the_scorer_to_search_by():
    options = {"evaluations": 3, "scoring": ["accuracy", "neg_mean_squared_error"]}
    search = SearchCV(SVC(), SPACE, refit="neg_mean_squared_error", **options).fit(X, Y)
    assert search.result_.fun == search.best_score_ <= 0
    with pytest.raises(InputError, match="refit must name"):
        SearchCV(SVC(), SPACE, refit=False, **options).fit(X, Y)


def test_a_candidate_that_cannot_be_fitted_costs_only_itself():
    with pytest.warns(FitFailedWarning, match="failed on every fold"):
        search = SearchCV(SVC(), {"C": (-1, 3)}, evaluations=10).fit(X, Y)
    assert search.best_params_["C"] > 0 and np.isfinite(search.best_score_)
    with pytest.raises(ValueError, match="fits failed"):
        SearchCV(SVC(), {"C": (-2, -1)}, evaluations=3).fit(X, Y)
    with pytest.raises(ValueError, match="Invalid parameter 'c'"):
        SearchCV(SVC(), {"c": (1, 2)}).fit(X, Y)
