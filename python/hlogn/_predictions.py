"""A series of predictions, as arrays, a frame or a plot."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class Predictions:
    """One entry for each node count, and for a collective each size. Times are in seconds."""

    def __init__(self, document: dict[str, Any]) -> None:
        self._document = document
        self._rows: list[dict[str, Any]] = document["predictions"]

    def _column(self, key: str) -> NDArray[Any]:
        return np.array([row[key] for row in self._rows])

    @property
    def nodes(self) -> NDArray[np.int64]:
        return self._column("nodes")

    @property
    def ranks(self) -> NDArray[np.int64]:
        return self._column("ranks")

    @property
    def seconds(self) -> NDArray[np.float64]:
        return self._column("seconds").astype(float)

    @property
    def low(self) -> NDArray[np.float64]:
        """The lower end of the 90% interval."""
        return self._column("low").astype(float)

    @property
    def high(self) -> NDArray[np.float64]:
        """The upper end of the 90% interval."""
        return self._column("high").astype(float)

    @property
    def breakdown(self) -> dict[str, NDArray[np.float64]]:
        """Compute, communication, copies, launches and waiting, which add up to `seconds`."""
        return {
            part: np.array([row["breakdown"][part] for row in self._rows], dtype=float)
            for part in self._rows[0]["breakdown"]
        }

    @property
    def notes(self) -> list[str]:
        """What the predictions assume."""
        return list(self._document["notes"])

    def to_dict(self) -> dict[str, Any]:
        """The object that `hlogn predict --json` prints."""
        return copy.deepcopy(self._document)

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        keys = [key for key in ("nodes", "ranks", "bytes") if key in self._rows[0]]
        times = {"seconds": self.seconds, "low": self.low, "high": self.high}
        return pd.DataFrame({key: self._column(key) for key in keys} | times | self.breakdown)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draws the time and its interval against nodes; for a collective, against size."""
        from ._plots import plot_times

        return plot_times(self._document, ax)

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        lines = [f"{self._document['workload']} on {self._document['machine']}"]
        for row in self._rows:
            size = f", {row['bytes']} B" if "bytes" in row else ""
            interval = f"{row['low']:.3g} to {row['high']:.3g} s"
            lines.append(f"  {row['nodes']} nodes{size}: {row['seconds']:.3g} s ({interval})")
        return "\n".join(lines + [f"note: {note}" for note in self.notes])
