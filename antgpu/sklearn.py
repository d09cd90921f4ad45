"""`SearchCV`: a search of an estimator's hyperparameters, by scikit-learn's conventions."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

try:
    from sklearn.exceptions import FitFailedWarning
    from sklearn.model_selection._search import BaseSearchCV  # which its docs offer for subclassing
    from sklearn.utils import check_random_state
except ImportError as error:
    raise ImportError(
        'SearchCV needs scikit-learn: in a clone of antgpu, run pip install ".[sklearn]"'
    ) from error

from antgpu.errors import InputError
from antgpu.functions.optimizer import Optimizer

__all__ = ["SearchCV"]

ALL_FITS_FAILED = "fits failed"  # in scikit-learn's error, which has no class of its own
LARGEST_SEED = 2**31 - 1


class _SameSplits:
    """A splitter that shuffles would give each candidate other folds."""

    def __init__(self, splitter: Any) -> None:
        self._splitter = splitter
        self._splits: list[Any] = []

    def split(self, *data: Any, **metadata: Any) -> Iterator[Any]:
        self._splits = self._splits or list(self._splitter.split(*data, **metadata))
        return iter(self._splits)

    def get_n_splits(self, *data: Any, **metadata: Any) -> int:
        return int(self._splitter.get_n_splits(*data, **metadata))


class SearchCV(BaseSearchCV):
    """Like `RandomizedSearchCV`, but each candidate is chosen by the scores of those before it.

    Args:
        estimator: Any estimator or pipeline.
        space: A gene for each parameter, by name, as for `antgpu.minimize`. Genes may be conditional.
        evaluations: The most candidates.
        patience: Stop after so many candidates without a gain.
        random_state: The seed of the search.

    The other arguments, and the attributes after `fit`, are those of `RandomizedSearchCV`. `n_jobs` fits a
    candidate's folds side by side, and so changes no result. With several scorers, `refit` names the one
    to search by. `result_` is the search's own result, with its `trials` and its `importance`.
    """

    def __init__(
        self,
        estimator: Any,
        space: Mapping[str, Any],
        *,
        evaluations: int = 50,
        patience: int | None = None,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: Any = "2*n_jobs",
        random_state: Any = 0,
        error_score: Any = np.nan,
        return_train_score: bool = False,
    ) -> None:
        self.space = space
        self.evaluations = evaluations
        self.patience = patience
        self.random_state = random_state
        super().__init__(
            estimator,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )

    def _score_in(self, results: Mapping[str, Any]) -> float:
        """Of the last candidate."""
        for name in f"mean_test_{self.refit}", "mean_test_score":
            if name in results:
                return float(results[name][-1])
        raise InputError("with several scorers, refit must name the one to search by")

    def _run_search(self, evaluate_candidates: Callable[..., Mapping[str, Any]]) -> None:
        if not isinstance(self.space, Mapping):
            raise InputError(f"the space must be a dict of genes by name, not {type(self.space).__name__}")
        for name, gene in self.space.items():
            if isinstance(gene, list) or hasattr(gene, "rvs"):  # two choices would be taken for bounds
                raise InputError(
                    f"{name}: give Choice([...]) for a list, or Real(low, high, log=...) for a range"
                )
        seed = int(check_random_state(self.random_state).randint(LARGEST_SEED))
        optimizer = Optimizer(
            self.space, evaluations=self.evaluations, patience=self.patience, maximize=True, seed=seed
        )
        splits = _SameSplits(self._checked_cv_orig)
        failures = []
        while candidates := optimizer.ask(1):
            try:
                score = self._score_in(evaluate_candidates(candidates, cv=splits))
            except ValueError as error:
                if ALL_FITS_FAILED not in str(error):
                    raise
                failures.append((candidates[0], error))
                score = np.nan
            optimizer.tell(candidates, [score])
        self.result_ = optimizer.result
        if len(failures) == self.result_.nfev:
            raise failures[0][1]
        if failures:
            text = f"{len(failures)} candidates failed on every fold, and are not in cv_results_. The first: "
            warnings.warn(f"{text}{failures[0][0]}{failures[0][1]}", FitFailedWarning, stacklevel=2)
