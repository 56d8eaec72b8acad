"""Draws a job's tokens as a sequence diagram."""

from xml.etree.ElementTree import Element, SubElement, tostring

from gridstage.explaining.moments import in_seconds
from gridstage.explaining.sequence import TokenSequence
from gridstage.pages.figures import BLUE, GREY, INK, PALE, shortened
from gridstage.results.formatting import counted

_LEFT, _TOP, _HEAD, _ROW = 120, 112, 148, 28
_MOST_ABREAST = 8
_LONGEST_NAME = 20
_LONGEST_LABEL = 40


def draw(sequence: TokenSequence) -> str:
    """Return SVG with a line down from each actor, and an arrow for each token in order of delivery."""
    skipped = sequence.count - len(sequence.first) - len(sequence.last)
    rows = [*sequence.first, *[None] * (skipped > 0), *sequence.last]
    actors = dict.fromkeys(actor for arrow in rows if arrow for actor in (arrow.sender, arrow.receiver))
    stagger = 42 * (len(actors) > _MOST_ABREAST)  # names in two rows let the lines stand closer
    across = {actor: _LEFT + _HEAD // (2 if stagger else 1) * index + _HEAD // 2 for index, actor in enumerate(actors)}
    width, height = max([480, *across.values()]) + 160, _TOP + stagger + _ROW * len(rows) + 10
    svg = Element(
        "svg",
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {width} {height}",
        width=str(width),
        height=str(height),
        fill=INK,
    )
    svg.attrib |= {"font-family": "sans-serif", "font-size": "12"}

    def add(tag: str, text: str | None = None, /, **attributes: object) -> None:
        element = SubElement(svg, tag, {name.replace("_", "-"): str(value) for name, value in attributes.items()})
        element.text = text and "".join(each if each.isprintable() else "?" for each in text)

    add("title", f"The tokens of {sequence.job}")
    add("rect", width=width, height=height, fill="white")
    add("text", f"The tokens of {shortened(sequence.job, 50)}", x=12, y=24, font_size=16, font_weight="bold")
    add(
        "text",
        "delivered at" if rows else "There are none.",
        x=_LEFT - 12,
        y=72 + stagger,
        text_anchor="end",
        fill=GREY,
    )
    for x in across.values():
        add("path", d=f"M{x} {80 + stagger}V{height - 8}", stroke=GREY, stroke_dasharray="3 3")
    for index, (actor, x) in enumerate(across.items()):
        y, centred = 44 + stagger * (index % 2), {"x": x, "text_anchor": "middle", "font_size": 11}
        add("rect", x=x - _HEAD // 2 + 4, y=y, width=_HEAD - 8, height=38, rx=6, fill=PALE)
        add("path", d=f"M{x} {y + 38}V{82 + stagger}", stroke=GREY)
        site, _, name = actor.rpartition(".")
        add("text", shortened(site, _LONGEST_NAME), y=y + 15, **centred)
        add("text", shortened(name, _LONGEST_NAME), y=y + (30 if site else 23), font_weight="bold", **centred)
    halo, before = {"stroke": "white", "stroke_width": 3, "paint_order": "stroke"}, ""
    for row, arrow in enumerate(rows):
        y = _TOP + stagger + _ROW * row
        if arrow is None:
            add("text", f"… {counted(skipped, 'token')} left out …", x=_LEFT, y=y - 4, font_weight="bold", **halo)
            continue
        if in_seconds(arrow.time) != before:
            add("path", d=f"M12 {y - 20}H{width - 12}", stroke=PALE)
            add("text", before := in_seconds(arrow.time), x=_LEFT - 12, y=y, text_anchor="end")
        start, end = across[arrow.sender], across[arrow.receiver]
        way = 1 if end > start else -1
        line = f"M{start} {y - 10}h20v10H{end}" if start == end else f"M{start} {y}H{end}"
        add("path", d=line, stroke=BLUE, stroke_width=1.5, fill="none")
        add("path", d=f"M{end} {y}l{-9 * way} -4v8z", fill=BLUE)
        x, anchor = (start + 26, "start") if start == end else (start + 8 * way, "start" if way > 0 else "end")
        add(
            "text",
            shortened(arrow.label, _LONGEST_LABEL),
            x=x,
            y=y - 5 + 3 * (start == end),
            text_anchor=anchor,
            **halo,
        )
    return tostring(svg, encoding="unicode") + "\n"
