"""Values as small whole numbers, which is how kernels take them."""

import numpy as np
import polars as pl
from numpy.typing import NDArray


def positions(values: pl.Series, among: pl.Series, default: int | None = None) -> NDArray[np.int32]:
    """Where each value is in `among`, which has no repeats. A blank is a value like any other.

    One that is not there gets `default`. Without a default, every value must be there.
    """
    places = pl.int_range(len(among), dtype=pl.Int32, eager=True)
    otherwise = {} if default is None else {"default": default}
    return values.replace_strict(among, places, return_dtype=pl.Int32, **otherwise).to_numpy()
