"""Type aliases used across the package."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Mask = NDArray[np.bool_]
type Names = NDArray[Any]

type Data = Any
"""An array, a list, or a pandas, Polars or Arrow frame or series, with observations in rows."""

type Columns = Any
"""A column name or index, a sequence of them, or a Boolean mask."""

type Seed = int | np.random.Generator | np.random.BitGenerator | np.random.SeedSequence | None
type Alternative = Literal["two-sided", "greater", "less"]
type NanPolicy = Literal["raise", "omit"]
type BlockLength = int | Literal["auto"] | None
