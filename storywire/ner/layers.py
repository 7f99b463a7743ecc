"""Quicker arithmetic for thinc's layers, with the same bits in any batch. For inference only."""

from typing import Any

import numpy as np
from thinc.api import NumpyOps

from storywire.models.kernel import F32, U32, kernel
from storywire.models.lanes import LANES, weigh
from storywire.ner.matrices import panels_of, product


def quicken(model: Any) -> None:
    for layer in model.walk():
        layer.ops = _LayerOps()
        if layer.name == "layernorm" and layer.get_dim("nO") % LANES == 0:
            layer.replace_callbacks(_layer_norm)


class _LayerOps(NumpyOps):  # type: ignore[misc]
    """The arithmetic of one layer, whose weights never change."""

    _panels: F32 | None = None

    def gemm(
        self, x: Any, y: Any, out: Any = None, trans1: bool = False, trans2: bool = False
    ) -> Any:
        x, y = x.T if trans1 else x, y.T if trans2 else y
        if self._panels is None:
            self._panels = panels_of(y)
        result = product(np.ascontiguousarray(x), self._panels)[:, : y.shape[1]]
        if out is None:
            return np.ascontiguousarray(result)
        out[:] = result
        return out

    def gather_add(self, table: Any, rows: Any) -> Any:
        return _sums_of_rows(table, rows)

    def maxout(self, pieces: Any) -> Any:
        """Without the winners' places, which only training needs."""
        if pieces.shape[2] != 3:
            return super().maxout(pieces)
        return _best_of_three(pieces.reshape(-1)).reshape(pieces.shape[:2]), None


def _layer_norm(layer: Any, values: F32, is_train: bool) -> tuple[F32, None]:
    return _normalised(
        np.ascontiguousarray(values), layer.get_param("G"), layer.get_param("b")
    ), None


@kernel
def _normalised(values: F32, gain: F32, bias: F32) -> F32:
    result, ones = np.empty(values.shape, np.float32), np.ones(len(gain), np.float32)
    scratch, running = np.empty(len(gain), np.float32), np.empty(LANES, np.float32)
    width = np.float32(len(gain))
    for index in range(len(values)):
        row = result[index]
        mean = weigh(values[index], 0, ones, -1, row, running) / width
        for column in range(len(row)):
            row[column] -= mean
        variance = weigh(row, 0, row, -1, scratch, running) / width
        scale = np.float32(1 / np.sqrt(variance + 1e-8))
        for column in range(len(row)):
            row[column] = row[column] * scale * gain[column] + bias[column]
    return result


@kernel
def _sums_of_rows(table: F32, rows: U32) -> F32:
    sums = np.zeros((len(rows), table.shape[1]), np.float32)
    for index in range(len(rows)):
        for row in rows[index]:
            for column in range(table.shape[1]):
                sums[index, column] += table[row, column]
    return sums


@kernel
def _best_of_three(pieces: F32) -> F32:
    best = np.empty(len(pieces) // 3, np.float32)
    for unit in range(len(best)):
        best[unit] = max(pieces[3 * unit], pieces[3 * unit + 1], pieces[3 * unit + 2])
    return best
