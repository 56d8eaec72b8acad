"""A report's figures and tables, read from its HTML without a browser."""

import json

from grids import run
from lxml import html

from gridstage.pages import run_page


class Page:
    def __init__(self, text):
        self.tree = html.fromstring(text[: text.index("</main>")])
        self.sections = self.tree.xpath("//h2/text()")
        self.lead = "".join(self.tree.xpath("//p[contains(@class, 'lead')]/text()"))

    def panel(self, title):
        return self.tree.xpath("//figure[header/h3=$title]", title=title)[0]

    def figure(self, title, choice=None):
        panel = self.panel(title)
        index = 0 if choice is None else panel.xpath(".//option/text()").index(choice)
        return json.loads(panel.findtext("script"))[index]

    def traces(self, title, choice=None):
        return {trace.get("name"): trace for trace in self.figure(title, choice)["data"]}

    def series(self, title, name, choice=None):
        """Its value at a time."""
        trace = self.traces(title, choice)[name]
        return lambda time: trace["y"][int(time / trace["dx"])]

    def bars(self, title, row):
        """Each bar in the row with that name: its start, end and kind."""
        line = self.figure(title)["layout"]["yaxis"]["ticktext"].index(row)
        return sorted(
            (round(start, 6), round(start + length, 6), name)
            for name, trace in self.traces(title).items()
            for y, start, length in zip(trace["y"], trace.get("base", ()), trace["x"], strict=False)
            if y == line
        )

    def table(self, title):
        return [[cell.text_content() for cell in row] for row in self.panel(title).xpath(".//tr[td]")]


def page_of(scenario, **overrides):
    return Page(run_page(run(scenario, overrides={key.replace("__", "."): each for key, each in overrides.items()})))
