"""Searches of scikit-learn's hyperparameters, and early stopping, beside Optuna."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.base import BaseEstimator
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

import antgpu
from antgpu import Choice, Integer, Real
from antgpu.backends.host import available_cores
from benchmarks.common import Section, Target, table, write_sections

SEEDS = range(10)
TRIALS = 50
ROWS = 300  # of each data set, so that a trial is quick
EPOCHS = 27
OURS = "antgpu"
STANDARD_ERRORS = 2  # of a difference, within which two means are level


def _log(low: float, high: float) -> Real:
    return Real(low, high, log=True)


KERNELS = Choice(
    {
        "linear": {},
        "rbf": {"gamma": _log(1e-5, 1)},
        "poly": {"gamma": _log(1e-5, 0.1), "degree": Integer(2, 4)},
    }
)
RATES = Choice({"optimal": {}, "constant": {"eta0": _log(1e-5, 1)}, "invscaling": {"eta0": _log(1e-3, 10)}})
PENALTIES = Choice({"l2": {}, "l1": {}, "elasticnet": {"l1_ratio": Real(0, 1)}})
METRICS = Choice({"cosine": {}, "chebyshev": {}, "minkowski": {"p": Integer(1, 2)}})
SPLITTERS = Choice({"best": {}, "random": {"max_features": Real(0.1, 1)}})
# Each is an estimator, a data set, a scorer and a space.
SEARCHES: dict[str, tuple[BaseEstimator, str, str, dict[str, Any]]] = {
    "SVM on digits": (SVC(), "digits", "accuracy", {"C": _log(1e-3, 1e3), "kernel": KERNELS}),
    "Kernel ridge on diabetes": (
        KernelRidge(),
        "diabetes",
        "r2",
        {"alpha": _log(1e-4, 1e3), "kernel": KERNELS},
    ),
    "SGD on breast cancer": (
        SGDClassifier("log_loss", max_iter=20, tol=None, random_state=0),
        "breast_cancer",
        "neg_log_loss",
        {"alpha": _log(1e-6, 1), "learning_rate": RATES, "penalty": PENALTIES},
    ),
    "Neighbours on diabetes": (
        KNeighborsRegressor(algorithm="brute"),
        "diabetes",
        "r2",
        {
            "n_neighbors": Integer(1, 150, log=True),
            "weights": Choice(["uniform", "distance"]),
            "metric": METRICS,
        },
    ),
    "Tree on diabetes": (
        DecisionTreeRegressor(random_state=0),
        "diabetes",
        "r2",
        {"max_depth": Integer(1, 12), "min_samples_leaf": Integer(1, 60, log=True), "splitter": SPLITTERS},
    ),
}
NETWORK = {
    "learning_rate_init": _log(1e-5, 1),
    "alpha": _log(1e-6, 10),
    "hidden_layer_sizes": Integer(4, 64, log=True),
    "solver": Choice({"adam": {}, "sgd": {"momentum": Real(0, 0.99)}}),
}


@cache
def _data(name: str) -> tuple[Any, Any]:
    features, target = getattr(datasets, f"load_{name}")(return_X_y=True)
    return scale(features)[:ROWS], (scale(target) if name == "diabetes" else target)[:ROWS]


def drawn(trial: Any, space: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """A point of one of our spaces, as Optuna suggests it."""
    point = {}
    for name, gene in space.items():
        if isinstance(gene, Choice):
            point[name] = trial.suggest_categorical(prefix + name, gene.choices)
            if gene.branches:
                point |= drawn(
                    trial, gene.branches[gene.choices.index(point[name])], f"{prefix}{point[name]}."
                )
        else:
            gene = Real(*gene) if isinstance(gene, tuple) else gene
            suggest = trial.suggest_int if isinstance(gene, Integer) else trial.suggest_float
            point[name] = suggest(prefix + name, gene.low, gene.high, log=gene.log)
    return point


def _optuna_study(sampler: str, seed: int, objective: Callable[[Any], float], pruner: Any = None) -> Any:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    own = getattr(optuna.samplers, f"{sampler}Sampler")(seed=seed)
    study = optuna.create_study(study_name=str(seed), sampler=own, pruner=pruner)
    study.optimize(objective, TRIALS)
    return study


def best_errors(solver: str, search: str, seed: int) -> tuple[float, float]:
    """After half the trials, and after all."""
    warnings.simplefilter("ignore")
    estimator, data, scorer, space = SEARCHES[search]
    errors = []

    def error(**point: Any) -> float:
        model = type(estimator)(**estimator.get_params() | point)
        score = cross_val_score(model, *_data(data), cv=3, scoring=scorer).mean()
        errors.append(-score if scorer.startswith("neg") else 1 - score)
        return errors[-1]

    if solver == OURS:
        antgpu.minimize(error, space, evaluations=TRIALS, seed=seed)
    else:
        _optuna_study(solver, seed, lambda trial: error(**drawn(trial, space)))
    return np.nanmin(errors[: TRIALS // 2]), np.nanmin(errors)


def _losses(**point: Any) -> Iterator[float]:
    features, target = _data("digits")
    model = MLPClassifier(batch_size=50, random_state=0, **point)
    for _ in range(EPOCHS):
        model.partial_fit(features[:200], target[:200], classes=range(10))
        yield log_loss(target[200:], model.predict_proba(features[200:]))


def loss_and_epochs(solver: str, seed: int) -> tuple[float, int]:
    import optuna

    warnings.simplefilter("ignore")
    if solver == OURS:
        result = antgpu.minimize(_losses, NETWORK, evaluations=TRIALS, seed=seed)
        return result.fun, result.trials["epochs"].sum()

    def objective(trial: Any) -> float:
        for epoch, loss in enumerate(_losses(**drawn(trial, NETWORK)), 1):
            trial.report(loss, epoch)
            if epoch < EPOCHS and trial.should_prune():
                raise optuna.TrialPruned
        return loss

    study = _optuna_study(solver, seed, objective, optuna.pruners.HyperbandPruner(1, EPOCHS))
    return study.best_value, sum(len(trial.intermediate_values) for trial in study.trials)


def _side_by_side(work: Callable[..., Any], *factors: Any) -> Any:
    with ProcessPoolExecutor(available_cores()) as pool:
        results = list(pool.map(work, *zip(*product(*factors), strict=True)))
    return np.reshape(results, (*map(len, factors), -1))


def _is_level(ours: Any, theirs: Any) -> bool:
    error = np.sqrt((ours.var(ddof=1) + theirs.var(ddof=1)) / len(ours))
    return bool(ours.mean() <= theirs.mean() + STANDARD_ERRORS * error)


def searches() -> Section:
    solvers = OURS, "TPE", "GP"
    ours, *peers = _side_by_side(best_errors, solvers, SEARCHES, SEEDS)
    rows = [
        (name, f"{ours[at, :, 0].mean():.4f}", *(f"{it[at, :, 1].mean():.4f}" for it in (ours, *peers)))
        for at, name in enumerate(SEARCHES)
    ]
    checks = []
    for (name, peer), (column, kind) in product(
        zip(solvers[1:], peers, strict=True), [(1, "required"), (0, "goal")]
    ):
        level = sum(map(_is_level, ours[..., column], peer[..., 1]))
        what = f"{'Level with' if column else 'In half the trials, level with'} Optuna's {name} ({kind})"
        checks.append(Target(what, f"{len(SEARCHES)} searches", str(level), level == len(SEARCHES)))
    text = (
        f"The best error in three-fold cross-validation after {TRIALS} trials, as the mean of ten seeds: "
        f"one less the accuracy or R², or the log loss. Each search has conditional genes, and {ROWS} rows "
        "of one of scikit-learn's own data sets. *Level* is no worse by more than two standard errors."
    )
    headers = "Search", f"antgpu, after {TRIALS // 2}", "antgpu", "Optuna's TPE", "Optuna's GP"
    return Section(["## Hyperparameters", text, table(headers, rows)], checks)


def early_stopping() -> Section:
    ours, theirs = _side_by_side(loss_and_epochs, (OURS, "TPE"), SEEDS)
    (loss, epochs), (their_loss, their_epochs) = ours.mean(axis=0), theirs.mean(axis=0)
    rows = [
        (OURS, f"{loss:.4f}", f"{epochs:.0f}"),
        ("Optuna's TPE, with Hyperband", f"{their_loss:.4f}", f"{their_epochs:.0f}"),
    ]
    checks = [
        Target("Early stopping: loss", f"{their_loss:.4f}", f"{loss:.4f}", loss <= their_loss),
        Target("Early stopping: epochs", f"{their_epochs:.0f}", f"{epochs:.0f}", epochs <= their_epochs),
    ]
    text = (
        f"{TRIALS} trials of a small network on digits, of up to {EPOCHS} epochs each. The best "
        "validation loss, and the epochs in all, as the means of ten seeds."
    )
    return Section(["## Early stopping", text, table(("Solver", "Loss", "Epochs"), rows)], checks)


def main() -> None:
    write_sections("studies", "Studies, beside Optuna", [searches(), early_stopping()])
