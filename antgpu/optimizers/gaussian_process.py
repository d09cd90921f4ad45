"""A Gaussian process with a Matérn 5/2 kernel and a length scale for each axis.

Its *settings* are the logarithms of those length scales, of the signal's variance and of the noise's.
"""

import math

import numpy as np
import scipy  # which loads its slow parts on first use
from numpy.typing import NDArray

from antgpu.engine.measurements import Floats

INACTIVE = 0.5  # where an axis is put while its gene is not passed, so that it makes no difference
SIGNAL = -2
NOISE = -1
# Each as (usual, lowest, highest, the deviation of its prior), all but the last before the logarithm.
LENGTH_PRIOR = (0.4, 0.01, 100, 1.2)
SIGNAL_PRIOR = (1, 0.05, 100, 1.5)
NOISE_PRIOR = (1e-3, 1e-6, 2, 3)
FITTING_STEPS = 25
LEAST_VARIANCE = 1e-12


def _priors(axes: int) -> Floats:
    priors = np.array([*[LENGTH_PRIOR] * axes, SIGNAL_PRIOR, NOISE_PRIOR])
    priors[:axes, 0] *= math.sqrt(axes)  # points lie further apart in more dimensions
    priors[:, :3] = np.log(priors[:, :3])
    return priors.T


def first_settings(axes: int) -> Floats:
    return _priors(axes)[0]


def _squared_gaps(left: Floats, right: Floats, is_choice: NDArray[np.bool_]) -> Floats:
    """As [left, right, axis]. Any two different choices are one apart."""
    gaps = (left[:, None] - right) ** 2
    gaps[..., is_choice] = gaps[..., is_choice] > 0
    return gaps


def _covariance(gaps: Floats, settings: Floats) -> tuple[Floats, Floats]:
    """The kernel, and how fast it falls with each scaled squared gap, times two."""
    distance = np.sqrt(5 * (gaps @ np.exp(-2 * settings[:SIGNAL])))
    decay = np.exp(settings[SIGNAL] - distance)
    return (1 + distance + distance**2 / 3) * decay, 5 / 3 * (1 + distance) * decay


def _factor(covariance: Floats, settings: Floats) -> Floats:
    return scipy.linalg.cholesky(covariance + math.exp(settings[NOISE]) * np.eye(len(covariance)), lower=True)


class GaussianProcess:
    def __init__(
        self, points: Floats, scores: Floats, is_choice: NDArray[np.bool_], settings: Floats
    ) -> None:
        self.points = points
        self.scores = scores
        self.is_choice = is_choice
        self.settings = settings
        self._factor = _factor(self._covariance_with(points), settings)
        self._weights = scipy.linalg.cho_solve((self._factor, True), scores)

    def _covariance_with(self, points: Floats) -> Floats:
        return _covariance(_squared_gaps(points, self.points, self.is_choice), self.settings)[0]

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """The mean and the standard deviation at each."""
        covariance = self._covariance_with(points)
        explained = scipy.linalg.solve_triangular(self._factor, covariance.T, lower=True)
        variance = math.exp(self.settings[SIGNAL]) - (explained**2).sum(axis=0)
        return covariance @ self._weights, np.sqrt(variance.clip(min=LEAST_VARIANCE))

    def expecting(self, points: Floats) -> "GaussianProcess":
        """As if these points had scored what it predicts, so that it does not choose them again."""
        if not len(points):
            return self
        scores = np.concatenate([self.scores, self.predict(points)[0]])
        return GaussianProcess(np.vstack([self.points, points]), scores, self.is_choice, self.settings)


def fitted_settings(model: GaussianProcess) -> Floats:
    """The most probable ones, given its scores."""
    gaps = _squared_gaps(model.points, model.points, model.is_choice)
    usual, lowest, highest, deviation = _priors(model.points.shape[1])

    def loss_and_gradient(settings: Floats) -> tuple[float, Floats]:
        covariance, falling = _covariance(gaps, settings)
        factor = _factor(covariance, settings)
        inverse = scipy.linalg.cho_solve((factor, True), np.eye(len(factor)))
        weights = inverse @ model.scores
        sensitivity = (inverse - np.outer(weights, weights)) / 2
        slope = np.empty(len(settings))
        slope[:SIGNAL] = np.tensordot(sensitivity * falling, gaps) * np.exp(-2 * settings[:SIGNAL])
        slope[SIGNAL] = (sensitivity * covariance).sum()
        slope[NOISE] = sensitivity.trace() * math.exp(settings[NOISE])
        unusual = (settings - usual) / deviation
        negative_log_posterior = (
            model.scores @ weights / 2 + np.log(factor.diagonal()).sum() + unusual @ unusual / 2
        )
        return negative_log_posterior, slope + unusual / deviation

    bounds = np.column_stack([lowest, highest])
    options = {"maxiter": FITTING_STEPS}
    return scipy.optimize.minimize(
        loss_and_gradient, model.settings, jac=True, bounds=bounds, options=options
    ).x
