"""Each loss, and its gradients and hessians with respect to the score before the link."""

from typing import Any

import numpy as np

from treefold.core.boost.state import BLOCK_ROWS, BoostParams, BoostRows
from treefold.core.jit.bits import from_bits
from treefold.core.jit.kernel import inlined, unsigned
from treefold.core.jit.random import below

HALF_SQUARED, QUANTILE, POISSON, GAMMA, BINOMIAL, MULTINOMIAL = range(6)

f32: Any = np.float32


@inlined
def exp32(x: float) -> float:
    """To about seven digits. Unlike the C library's it is vectorised, and alike on every machine."""
    x = min(max(x, f32(-60)), f32(60))
    power = np.floor(x * f32(1.44269504) + f32(0.5))
    r = x - power * f32(0.693359375) + power * f32(2.12194440e-4)
    series = f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720))
    series = f32(1) + r * (f32(1) + r * (f32(0.5) + r * (f32(1 / 6) + r * series)))
    return series * from_bits(np.int32((np.int32(power) + 127) << 23))


@inlined
def largest_step(loss: int) -> float:
    """Where the loss is nearly flat, Newton's step would overshoot without bound."""
    if loss in (POISSON, GAMMA):
        return 2.0
    return 10.0 if loss in (BINOMIAL, MULTINOMIAL) else np.inf


@inlined
def fill_probabilities(rows: BoostRows, start: int, stop: int) -> None:
    """The softmax of the scores. Gradients and hessians are computed after it, so it borrows them."""
    top, total = rows.gradient[start:stop], rows.hessian[start:stop]
    top[:], total[:] = -np.inf, 0.0
    for output in range(len(rows.scores)):
        scores = rows.scores[output, start:stop]
        for row in range(len(top)):
            top[row] = max(top[row], scores[row])
    for output in range(len(rows.scores)):
        scores, shares = rows.scores[output, start:stop], rows.probabilities[output, start:stop]
        for row in range(len(top)):
            shares[row] = exp32(scores[row] - top[row])
            total[row] += shares[row]
    for output in range(len(rows.scores)):
        shares = rows.probabilities[output, start:stop]
        for row in range(len(top)):
            shares[row] /= total[row]


@inlined
def fill_gradients(
    params: BoostParams, rows: BoostRows, output: int, start: int, stop: int
) -> None:
    """For one block of rows, with their weights. Also notes the block's sums."""
    target, weight = rows.target[start:stop], rows.weight[start:stop]
    gradient, hessian = rows.gradient[start:stop], rows.hessian[start:stop]
    score, loss, residuals = rows.scores[output, start:stop], params.loss, 0.0
    if loss == HALF_SQUARED:
        for row in range(len(target)):
            gradient[row], hessian[row] = (score[row] - target[row]) * weight[row], weight[row]
    elif loss == QUANTILE:
        for row in range(len(target)):
            # A row that is met exactly pulls neither way, or a capped target could give no split.
            slope = f32(score[row] > target[row]) - f32(score[row] != target[row]) * f32(
                params.quantile
            )
            gradient[row], hessian[row] = slope * weight[row], weight[row]
            residuals += abs(score[row] - target[row]) * weight[row]
    elif loss == POISSON:
        for row in range(len(target)):
            mean = exp32(score[row])
            gradient[row], hessian[row] = (mean - target[row]) * weight[row], mean * weight[row]
    elif loss == GAMMA:
        for row in range(len(target)):
            ratio = target[row] * exp32(-score[row])
            gradient[row], hessian[row] = (f32(1) - ratio) * weight[row], ratio * weight[row]
    elif loss == BINOMIAL:
        for row in range(len(target)):
            share = f32(1) / (f32(1) + exp32(-score[row]))
            gradient[row] = (share - target[row]) * weight[row]
            hessian[row] = share * (f32(1) - share) * weight[row]
    else:
        shares, label = rows.probabilities[output, start:stop], f32(output)
        for row in range(len(target)):
            gradient[row] = (shares[row] - f32(target[row] == label)) * weight[row]
            hessian[row] = shares[row] * (f32(1) - shares[row]) * weight[row]
    sums = rows.block_sums[start // BLOCK_ROWS]
    sums[0], sums[1], sums[2] = _sum_of_sizes(gradient), _sum_of_sizes(hessian), residuals


@inlined
def _sum_of_sizes(values: np.ndarray) -> float:
    """Four running sums hide each addition's delay, in an order that no compiler may change."""
    a = b = c = d = f32(0)
    for first in range(len(values) >> 2):
        a, b = a + abs(values[unsigned(4 * first)]), b + abs(values[unsigned(4 * first + 1)])
        c, d = c + abs(values[unsigned(4 * first + 2)]), d + abs(values[unsigned(4 * first + 3)])
    for row in range(len(values) & ~3, len(values)):
        a += abs(values[row])
    return (a + b) + (c + d)


@inlined
def mean_loss(params: BoostParams, rows: BoostRows, start: int, stop: int) -> float:
    """Poisson's and gamma's are half the deviance."""
    total = total_weight = 0.0
    for row in range(start, stop):
        score, target = np.float64(rows.scores[0, row]), np.float64(rows.target[row])
        if params.loss == HALF_SQUARED:
            loss = (score - target) ** 2 / 2
        elif params.loss == QUANTILE:
            loss = (score - target) * ((score >= target) - params.quantile)
        elif params.loss == POISSON:
            loss = (
                exp32(f32(score)) - target + (target * (np.log(target) - score) if target else 0.0)
            )
        elif params.loss == GAMMA:
            loss = score - np.log(target) + target * exp32(f32(-score)) - 1
        elif params.loss == BINOMIAL:
            loss = np.log(1.0 + exp32(f32(score * (1 - 2 * target))))
        else:
            own, odds = rows.scores[int(target), row], 0.0
            for output in range(len(rows.scores)):
                odds += exp32(rows.scores[output, row] - own)
            loss = np.log(odds)
        total, total_weight = total + loss * rows.weight[row], total_weight + rows.weight[row]
    return total / total_weight


@inlined
def weighted_quantile(values: np.ndarray, weights: np.ndarray, quantile: float) -> float:
    """The lowest value with at least that share of the weight at or below it. Reorders both."""
    wanted = 0.0
    for weight in weights:
        wanted += weight
    wanted, low, high, draw = wanted * quantile, 0, len(values), 0
    while True:
        pivot, draw = values[low + below(high - low, 0, draw)], draw + 1
        less, more, place, weight_less, weight_equal = low, high, low, 0.0, 0.0
        while place < more:
            value, weight = values[place], weights[place]
            if value == pivot:
                place, weight_equal = place + 1, weight_equal + weight
                continue
            other = less if value < pivot else more - 1
            values[place], weights[place] = values[other], weights[other]
            values[other], weights[other] = value, weight
            if value < pivot:
                less, place, weight_less = less + 1, place + 1, weight_less + weight
            else:
                more -= 1
        if wanted <= weight_less and less > low:
            high = less
        elif wanted <= weight_less + weight_equal or more == high:
            return pivot
        else:
            low, wanted = more, wanted - weight_less - weight_equal
