"""An MLP with ReLU: its outputs, its gradient, and Adam."""

import math
from typing import Any

from numpy import float32 as f32
from numpy import int64 as i64
from numpy import uint64 as u64

from ..primitives import Array, Record, in_caller
from ..rng import derive, unit
from .matrices import Matrix, copy, fill, multiply, sum_of_squares, transpose
from .tables import NetworkArrays, place

# Adam's usual settings. Each gain is one minus its decay, written out because float32 would round that badly.
FIRST_DECAY = f32(0.9)
FIRST_GAIN = f32(0.1)
SECOND_DECAY = f32(0.999)
SECOND_GAIN = f32(0.001)
ADAM_EPSILON = f32(1e-8)

CLIP_EPSILON = f32(1e-6)  # added to the gradient's norm, as in PyTorch

# A dead unit's moments would decay into subnormal numbers, on which a CPU is a hundred times slower.
FAINTEST = f32(1e-25)


@in_caller
def _by_sample(cells: Array, layer: Record) -> Matrix:
    return Matrix(cells=cells, start=layer.first_value, row_step=layer.value_pitch, column_step=i64(1))


@in_caller
def _by_input(cells: Array, layer: Record) -> Matrix:
    return Matrix(cells=cells, start=layer.first_weight, row_step=layer.weight_pitch, column_step=i64(1))


@in_caller
def _block(cells: Array, layer: Record, samples: Any) -> Array:
    return cells[layer.first_value : layer.first_value + samples * layer.value_pitch]


def initialise(network: NetworkArrays, layers: Array, key: u64) -> None:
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
        # The column of ones that the biases multiply.
        for at in range(layer.first_value + layer.width, following.first_value, layer.value_pitch):
            network.values[at] = 1
    copy(network.target, network.weights)


def _rectify(values: Array) -> None:
    """ReLU, in place."""
    for at in range(values.size):
        values[at] = values[at] if values[at] > f32(0) else f32(0)


def _gate(slopes: Array, values: Array) -> None:
    """ReLU's derivative: no slope passes back through a unit that was off."""
    for at in range(slopes.size):
        slope = slopes[at]
        slopes[at] = slope if values[at] > f32(0) else f32(0)


def forward(values: Array, weights: Array, layers: Array, samples: Any) -> None:
    """From the first layer's values, fill in all the others."""
    for index in range(layers.size - 1):
        layer, following = layers[index], layers[index + 1]
        outputs = _by_sample(values, following)
        inputs = _by_sample(values, layer)
        multiply(outputs, inputs, _by_input(weights, layer), samples, layer.width + 1, following.width)
        if index < layers.size - 2:
            _rectify(_block(values, following, samples))


def best_action(values: Array, layers: Array, sample: Any) -> int:
    last = layers[layers.size - 1]
    return 1 if values[place(last, sample, 1)] > values[place(last, sample, 0)] else 0


def backward(network: NetworkArrays, layers: Array, samples: Any) -> None:
    """From the last layer's slopes, fill in the gradient."""
    for index in range(layers.size - 2, -1, -1):
        layer, following = layers[index], layers[index + 1]
        slopes = _by_sample(network.slopes, following)
        transposed_inputs = Matrix(
            cells=network.values, start=layer.first_value, row_step=i64(1), column_step=layer.value_pitch
        )
        gradient = _by_input(network.gradient, layer)
        multiply(gradient, transposed_inputs, slopes, layer.width + 1, samples, following.width)
        if index:  # the observations need no slopes
            transposed = Matrix(cells=network.spare, start=i64(0), row_step=layer.width, column_step=i64(1))
            transpose(transposed, _by_input(network.weights, layer), layer.width, following.width)
            input_slopes = _by_sample(network.slopes, layer)
            multiply(input_slopes, slopes, transposed, samples, following.width, layer.width)
            _gate(_block(network.slopes, layer, samples), _block(network.values, layer, samples))


def descend(network: NetworkArrays, progress: Record, learning_rate: f32, max_norm: f32) -> None:
    """Clip the gradient to a norm of `max_norm`, and take a step of Adam."""
    norm = f32(math.sqrt(sum_of_squares(network.gradient, network.spare)))
    clip = max_norm / (norm + CLIP_EPSILON) if norm > max_norm else f32(1)
    progress.first_power *= FIRST_DECAY
    progress.second_power *= SECOND_DECAY
    step_size = learning_rate / (f32(1) - progress.first_power)
    bias_correction = f32(1) / f32(math.sqrt(f32(1) - progress.second_power))
    for at in range(network.weights.size):
        slope = clip * network.gradient[at]
        first = FIRST_DECAY * network.first_moment[at] + FIRST_GAIN * slope
        second = SECOND_DECAY * network.second_moment[at] + SECOND_GAIN * slope * slope
        first = first if abs(first) > FAINTEST else f32(0)
        second = second if second > FAINTEST else FAINTEST
        network.first_moment[at] = first
        network.second_moment[at] = second
        network.weights[at] -= step_size * first / (f32(math.sqrt(second)) * bias_correction + ADAM_EPSILON)
