"""The progress bar of a fit."""

import sys
from typing import Any

from tqdm import tqdm


class LazyBar:
    """A bar on standard error, first drawn by `show`, so that an early failure leaves none."""

    def __init__(self, shown: bool, title: str, total: int, unit: str) -> None:
        watched = sys.stderr.isatty() or "ipykernel" in sys.modules
        self._options: dict[str, Any] = {
            "desc": title,
            "total": total,
            "unit": unit,
            "disable": not shown,
            "mininterval": 0.1 if watched else 30,
        }
        self._bar: Any = None

    def show(self, done: int, remark: str) -> None:
        """Move the bar to `done`."""
        if self._bar is None:
            self._bar = tqdm(initial=done, postfix=remark, **self._options)
        self._bar.set_postfix_str(remark, refresh=False)
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        """Draw the bar's last state."""
        if self._bar is not None:
            self._bar.close()
