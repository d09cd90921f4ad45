"""An MLP with ReLU: its outputs, its gradient, and Adam."""

import math
from typing import Any

from numpy import float32 as f32
from numpy import int64 as i64
from numpy import uint64 as u64

from ..primitives import Array, Record, in_caller
from ..rng import derive, unit
from .matrices import Matrix, copy, fill, multiply, sum_of_squares, transpose
from .tables import Network, place

FIRST_DECAY, SECOND_DECAY, ADAM_EPSILON = f32(0.9), f32(0.999), f32(1e-8)
# A dead unit's moments would decay into subnormal numbers, on which a CPU is a hundred times slower.
FAINTEST = f32(1e-25)


@in_caller
def _by_sample(cells: Array, layer: Record) -> Matrix:
    return Matrix(cells, layer.first_value, layer.value_pitch, i64(1))


@in_caller
def _by_input(cells: Array, layer: Record) -> Matrix:
    return Matrix(cells, layer.first_weight, layer.weight_pitch, i64(1))


@in_caller
def _block(cells: Array, layer: Record, samples: Any) -> Array:
    return cells[layer.first_value : layer.first_value + samples * layer.value_pitch]


def initialise(network: Network, layers: Array, key: u64) -> None:
    """Weights and biases are uniform within one over the root of the fan-in, as in PyTorch."""
    for cells in network.weights, network.gradient, network.first_moment, network.second_moment:
        fill(cells, f32(0))
    for index in range(layers.size - 1):
        layer, following = layers[index], layers[index + 1]
        bound = f32(1) / f32(math.sqrt(f32(layer.width)))
        for source in range(layer.width + 1):
            for output in range(following.width):
                at = layer.first_weight + source * layer.weight_pitch + output
                network.weights[at] = (f32(2) * unit(derive(key, at)) - f32(1)) * bound
        for at in range(layer.first_value + layer.width, following.first_value, layer.value_pitch):
            network.values[at] = 1
    copy(network.target, network.weights)


def _rectify(values: Array) -> None:
    for at in range(values.size):
        values[at] = values[at] if values[at] > f32(0) else f32(0)


def _gate(slopes: Array, values: Array) -> None:
    for at in range(slopes.size):
        slope = slopes[at]
        slopes[at] = slope if values[at] > f32(0) else f32(0)


def forward(values: Array, weights: Array, layers: Array, samples: Any) -> None:
    """From the first layer's values, fill in all the others."""
    for index in range(layers.size - 1):
        layer, following = layers[index], layers[index + 1]
        outputs, inputs = _by_sample(values, following), _by_sample(values, layer)
        multiply(outputs, inputs, _by_input(weights, layer), samples, layer.width + 1, following.width)
        if index < layers.size - 2:
            _rectify(_block(values, following, samples))


def best_action(values: Array, layers: Array, sample: Any) -> int:
    last = layers[layers.size - 1]
    return 1 if values[place(last, sample, 1)] > values[place(last, sample, 0)] else 0


def backward(network: Network, layers: Array, samples: Any) -> None:
    """From the last layer's slopes, fill in the gradient."""
    for index in range(layers.size - 2, -1, -1):
        layer, following = layers[index], layers[index + 1]
        slopes = _by_sample(network.slopes, following)
        inputs = Matrix(network.values, layer.first_value, i64(1), layer.value_pitch)
        multiply(
            _by_input(network.gradient, layer), inputs, slopes, layer.width + 1, samples, following.width
        )
        if index:
            turned = Matrix(network.spare, i64(0), layer.width, i64(1))
            transpose(turned, _by_input(network.weights, layer), layer.width, following.width)
            multiply(_by_sample(network.slopes, layer), slopes, turned, samples, following.width, layer.width)
            _gate(_block(network.slopes, layer, samples), _block(network.values, layer, samples))


def descend(network: Network, progress: Record, learning_rate: f32, longest: f32) -> None:
    """Clip the gradient to a norm of `longest`, and take a step of Adam."""
    norm = f32(math.sqrt(sum_of_squares(network.gradient, network.spare)))
    clip = longest / (norm + f32(1e-6)) if norm > longest else f32(1)
    progress.first_power *= FIRST_DECAY
    progress.second_power *= SECOND_DECAY
    stride = learning_rate / (f32(1) - progress.first_power)
    unbias = f32(1) / f32(math.sqrt(f32(1) - progress.second_power))
    for at in range(network.weights.size):
        slope = clip * network.gradient[at]
        first = FIRST_DECAY * network.first_moment[at] + f32(0.1) * slope
        second = SECOND_DECAY * network.second_moment[at] + f32(0.001) * slope * slope
        first, second = first if abs(first) > FAINTEST else f32(0), second if second > FAINTEST else FAINTEST
        network.first_moment[at], network.second_moment[at] = first, second
        network.weights[at] -= stride * first / (f32(math.sqrt(second)) * unbias + ADAM_EPSILON)
