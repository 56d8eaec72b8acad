"""The runs of one cell."""

from collections.abc import Mapping, Sequence

from gridstage.studies.intervals import Rule
from gridstage.studies.worker import Outcome


class Series:
    """It ends at the fewest runs, in order of seed, that satisfy the rule. When each was performed plays no part."""

    def __init__(self, rule: Rule, metrics: Sequence[str], seed: int, stored: Mapping[int, Outcome]) -> None:
        self.outcomes: list[Outcome] = []
        """Those that count."""
        self.is_over = False
        self._rule = rule
        self._metrics = metrics
        self._first_seed = self._next_seed = seed
        self._ahead: dict[int, Outcome] = {}
        self._stored = {seed: each for seed, each in stored.items() if each.figures.keys() >= set(metrics)}
        for each in self._stored.items():
            self.add(*each)

    @property
    def expected(self) -> int:
        """How many runs will count, at least."""
        return len(self.outcomes) if self.is_over else max(self._rule.least, len(self.outcomes) + 1)

    @property
    def done(self) -> int:
        return len(self.outcomes) + sum(seed - self._first_seed < self.expected for seed in self._ahead)

    def values(self, metric: str) -> list[float | None]:
        return [outcome.figures.get(metric) for outcome in self.outcomes]

    def imprecise(self) -> list[str]:
        return [metric for metric in self._metrics if not self._rule.is_precise(self.values(metric))]

    def urgency(self) -> tuple[int, int] | None:
        """Of its next run; lower comes first. Runs that may prove needless are only for workers that would idle."""
        while self._next_seed in self._stored:
            self._next_seed += 1
        position = self._next_seed - self._first_seed
        return None if self.is_over or position >= self._rule.most else (max(position + 1 - self.expected, 0), position)

    def take_seed(self) -> int:
        self._next_seed += 1
        return self._next_seed - 1

    def add(self, seed: int, outcome: Outcome) -> None:
        if seed >= self._first_seed:
            self._ahead[seed] = outcome
        while not self.is_over and (following := self._ahead.pop(self._first_seed + len(self.outcomes), None)):
            self.outcomes.append(following)
            count = len(self.outcomes)
            self.is_over = count >= self._rule.most or (count >= self._rule.least and not self.imprecise())
