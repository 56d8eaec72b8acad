"""Writing out what jobs read."""

from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from actors.data.managing.plan import InputPool
from tokens import Choice, DataFile
from topologies import limits
from topologies.errors import Place
from topologies.expansion.draws import Draws, log_weights_of
from topologies.expansion.files import FileExpansion
from topologies.schema.workload import Pick


class InputExpansion:
    """This gives jobs their input files, and counts those against the limit."""

    def __init__(self, files: FileExpansion) -> None:
        self.pools: dict[InputPool, int] = {}
        self._files = files
        self._total = 0

    def columns(self, inputs: list[str] | Pick, draws: Draws, count: int, place: Place | None) -> dict[str, list[Any]]:
        """Return the `inputs` of `count` jobs.

        Among files that come and go, each job gets a `choice` to be made later.
        """
        names = self._files.names.all(inputs.among if isinstance(inputs, Pick) else inputs)
        sizes = draws.values("inputs/count", inputs.count if isinstance(inputs, Pick) else len(names), count)
        self.count(sum(sizes), place)
        if isinstance(inputs, Pick) and self._files.are_lasting(names):
            # Only the files that are picked are made, and equal picks stay one object.
            picks = draws.picks("inputs", inputs, names, sizes)
            files_of = {pick: tuple(map(self._files.file, pick)) for pick in dict.fromkeys(picks)}
            return {"inputs": list(map(files_of.__getitem__, picks))}
        files = tuple(map(self._files.file, names))
        if not isinstance(inputs, Pick):
            return {"inputs": [files] * count}
        return {"inputs": [()] * count, "choice": self._choices(inputs, files, sizes, draws)}

    def count_each(self, inputs: list[int], places: list[Place]) -> None:
        """Count the inputs of several jobs, so that an error names the job which passes the limit."""
        if self._total + sum(inputs) <= limits.INPUTS:
            self._total += sum(inputs)
            return
        for own, place in zip(inputs, places, strict=True):
            self.count(own, place)

    def count(self, inputs: int, place: Place | None) -> None:
        """Add to the number of all jobs' inputs. Raises ScenarioError past its limit."""
        self._total += inputs
        limits.within(limits.INPUTS, self._total, "inputs, over all jobs", place)

    def _choices(self, pick: Pick, files: tuple[DataFile, ...], sizes: list[int], draws: Draws) -> list[Choice | None]:
        if max(sizes, default=0) > len(files):
            raise ValueError(f"inputs asks for {max(sizes)} different ones among only {len(files)}")
        pool = InputPool(files, pick.popularity, tuple(np.exp(log_weights_of(pick, len(files))).tolist()))
        number, total = self.pools.setdefault(pool, len(self.pools)), sum(sizes)
        drawn = range(total) if pick.popularity == "in-turn" else draws.stream("inputs").random(total).tolist()
        bounds = pairwise([0, *accumulate(sizes)])
        return [Choice(number, tuple(drawn[first:last])) if first < last else None for first, last in bounds]
