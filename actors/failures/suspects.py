"""What one actor has been told about who is silent."""

from tokens import Suspicion


class Suspects(dict[str, float]):
    """This maps each suspect to the time since which it has been silent. Any later sign of life clears it."""

    def __init__(self) -> None:
        super().__init__()
        self._heard: dict[str, float] = {}

    def learn(self, news: Suspicion) -> None:
        """Take in a suspicion or its clearing. A suspicion that is older than the last sign of life is ignored."""
        if not news.suspected:
            self.hear(news.target, news.time)
        elif news.time > self._heard.get(news.target, -1.0):
            self[news.target] = max(news.time, self.get(news.target, 0.0))

    def hear(self, target: str, time: float) -> None:
        """Note a sign of life that the target gave at `time`."""
        if time > self._heard.get(target, -1.0):
            self._heard[target] = time
        if target in self and time >= self[target]:
            del self[target]
