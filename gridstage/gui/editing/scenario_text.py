"""Keeps the text that a draft was read from, so that a save changes it as little as it can."""

from __future__ import annotations

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from yaml import YAMLError

from gridstage.gui.editing.keys import Document, is_same
from gridstage.gui.editing.xml_text import amended_xml
from gridstage.gui.editing.yaml_text import amended_yaml, fresh_yaml
from topologies.documents.files import document_text, read_document
from topologies.documents.shapes import SCENARIO, VALUE, Shape
from topologies.documents.tree import plain
from topologies.reading import read_bytes

_ENCODINGS = {BOM_UTF16_LE: "utf-16-le", BOM_UTF16_BE: "utf-16-be"}


@dataclass(frozen=True)
class ScenarioText:
    """This holds the bytes of a scenario file, together with the document that they say."""

    content: bytes
    document: Document
    is_xml: bool

    @classmethod
    def read(cls, path: Path) -> ScenarioText:
        return cls(read_bytes(path), plain(read_document(path)), is_xml(path))

    @classmethod
    def fresh(cls, document: Document, *, as_xml: bool) -> ScenarioText:
        """Write a document out anew, without any earlier layout or comments."""
        text = document_text(document, Path("scenario.xml")) if as_xml else fresh_yaml(document)
        return cls(text.encode(), document, as_xml)

    @property
    def text(self) -> str:
        return self.content.decode(self._encoding, errors="replace").removeprefix("\ufeff")

    @property
    def _encoding(self) -> str:
        return _ENCODINGS.get(self.content[:2], "utf-8")

    def amended(self, document: Document) -> ScenarioText | None:
        """Return this text changed to say `document`, or None if that cannot be done.

        The result is read back before it is trusted, since a file that says something else would be the worst loss.
        """
        if is_same(document, self.document):
            return self
        with suppress(ValueError, SyntaxError, LookupError, YAMLError):
            text = self.content.decode(self._encoding)
            text = amended_xml(text, self.document, document) if self.is_xml else amended_yaml(text, document)
            result = ScenarioText(text.encode(self._encoding), document, self.is_xml)
            if result._meaning() in (_ordered(document), ScenarioText.fresh(document, as_xml=self.is_xml)._meaning()):
                return result
        return None

    def _meaning(self) -> Any:
        """Read the bytes back as a scenario file is read, and return the result in a form to compare."""
        with TemporaryDirectory() as folder:
            path = Path(folder, "scenario.xml" if self.is_xml else "scenario.yaml")
            path.write_bytes(self.content)
            return _ordered(read_document(path))


def is_xml(path: Path) -> bool:
    return path.suffix.lower() == ".xml"


def _ordered(value: Any, shape: Shape = SCENARIO) -> Any:
    """Return a form to compare, in which the order of named entries counts and that of settings does not."""
    if isinstance(value, dict):
        pairs = [(name, _ordered(item, shape.inner(name))) for name, item in value.items()]
        return pairs if shape.each else dict(pairs)
    return [_ordered(item, VALUE) for item in value] if isinstance(value, list) else repr(value)
