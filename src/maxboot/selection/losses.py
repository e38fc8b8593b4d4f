"""The matrix W of a loss ``|W (estimate - truth)|^2``."""

from dataclasses import dataclass

import numpy as np

from maxboot.core.data.frames import find_columns
from maxboot.core.data.options import make_option_error
from maxboot.linalg.rows import Rows, compute_matrix_root
from maxboot.selection.family import Family
from maxboot.selection.magnitude import as_bounded_table
from maxboot.utils.errors import InputError
from maxboot.utils.types import Data, Floats


@dataclass(frozen=True, eq=False)
class Loss:
    """The target is ``rows @ matrix @ coefficients``; ``root @ coefficients`` has the same norm."""

    name: str
    root: Floats
    matrix: Floats
    rows: Rows = None

    def compute_target(self, coefficients: Floats) -> Floats:
        values = self.matrix @ coefficients
        return values if self.rows is None else np.asarray(self.rows @ values)


def as_loss(loss: Data, family: Family) -> Loss:
    size = len(family.names)
    if loss is None:
        loss = "vector" if family.lift is None else "prediction"
    if isinstance(loss, str):
        if loss == "prediction":
            return make_prediction_loss(family)
        if loss != "vector":
            raise make_option_error("loss", "'prediction', 'vector', columns or weights", loss)
        return _make_linear_loss("the whole vector", np.eye(size))
    if isinstance(loss, slice) or (np.ndim(loss) < 2 and not _is_functional(loss, size)):
        columns = find_columns(loss, family.names, "loss")
        return _make_linear_loss("a subvector", np.eye(size)[columns])
    matrix = as_bounded_table(loss, "loss").values.copy()
    matrix = matrix.T if np.ndim(loss) == 1 else matrix
    if matrix.shape[1] != size:
        message = f"loss has {matrix.shape[1]} weights a row for {size} coefficients."
        raise InputError(message, parameter="loss")
    return _make_linear_loss("a linear functional" if len(matrix) == 1 else "a linear map", matrix)


def make_prediction_loss(family: Family, name: str = "the fitted values") -> Loss:
    lift = family.get_lift()
    return Loss(name, compute_matrix_root(family.gram) @ lift, lift, family.features)


def _make_linear_loss(name: str, matrix: Floats) -> Loss:
    if not matrix.any():
        raise InputError("loss gives no weight to any coefficient.", parameter="loss")
    is_tall = len(matrix) > matrix.shape[1]
    return Loss(name, np.asarray(np.linalg.qr(matrix, mode="r")) if is_tall else matrix, matrix)


def _is_functional(loss: Data, size: int) -> bool:
    values = np.atleast_1d(loss)
    if values.dtype.kind not in "iu":
        return bool(values.dtype.kind == "f")
    if len(values) == size and set(values.tolist()) == set(range(size)):
        raise InputError(
            "loss could be either indices or weights.",
            parameter="loss",
            hint="Write weights as floats, or pass 'vector'.",
        )
    return len(values) == size
