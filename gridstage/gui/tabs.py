"""Which settings stand on which tab."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from nicegui import ui

import topologies
from gridstage.gui.declared import Setting, declared, lookup
from gridstage.gui.dialogs import ask, button, telling_refusals
from gridstage.gui.draft import ABSENT, Key
from gridstage.gui.forms import inheriting
from gridstage.gui.parts import PartsForm
from topologies.documents.files import read_document
from topologies.schema.network import NetworkSpec
from topologies.schema.scenario import InformationSpec, PoliciesSpec, ScenarioSpec, WorkloadSpec

ICONS = {
    "General": "tune",
    "Sites": "dns",
    "Network": "hub",
    "Jobs": "work_outline",
    "Failures": "flash_off",
    "Execute": "play_circle_outline",
}
_HOMES = {
    **dict.fromkeys(("sites", "composites", "platform"), "Sites"),
    "network": "Network",
    **dict.fromkeys(("workload", "files"), "Jobs"),
    **dict.fromkeys(("failures", "detection", "recovery"), "Failures"),
}


def tab_of(key: Key) -> str:
    return _HOMES.get(str(key[0]), "General")


class Tab(PartsForm):
    def build(self, name: str) -> None:
        builders: dict[str, Callable[[], None]] = {
            "General": self._general,
            "Sites": self._sites,
            "Network": self._network,
            "Jobs": self._jobs,
            "Failures": self._failures,
        }
        builders[name]()
        self.show_faults()

    def _general(self) -> None:
        own = ("model", "policies", "information", *_HOMES)
        include = Setting("include", "list", "Other scenario files, which this one amends.")
        settings = [*(each for each in declared(ScenarioSpec) if each.key not in own), include]
        with self._card("Scenario"):
            self.fields((), settings, self.session.check.inherited, skip=own)
            if self.draft.document.get("include"):
                button("Copy the included files into this one", self._merge_includes, "merge").props("dense")
        with self._card("Model", "Which services the grid has, and how they are wired."):
            self._model()
        with self._card("Policies", "Only those that fit the model and this scenario are offered.", ("policies",)):
            if self.has_shape(("policies",), dict):
                self._policies()
        with self._card("Information", key=("information",)):
            self.group(("information",), replace(self._top("information"), inner=InformationSpec))

    def _model(self) -> None:
        shipped, key = topologies.models(), ("model",)
        setting, value = replace(self._top("model"), choices=tuple(shipped)), self.draft.get(key)
        name = setting.write(setting.default if value is ABSENT else value)
        about = read_document(shipped[name], "model").get("description", "") if name in shipped else ""
        self.choice(key, setting, value, lambda model: self.restructure(key, model), about)

        async def name_file() -> None:
            if file := await ask("A model of your own", "File", "", "Use", str, "Its path from the scenario's folder."):
                self.restructure(key, file)

        button("Use a model file", name_file, "description").props("dense")

    def _policies(self) -> None:
        check, own = self.session.check, self.draft.get(("policies",))
        settings = [
            replace(each, choices=check.offered.get(each.key, each.choices), required=False)
            for each in declared(PoliciesSpec)
        ]
        shown = [each for each in settings if each.choices or lookup(own, each.key) is not ABSENT]
        self.fields(("policies",), shown, check.inherited.get("policies"))

    def _sites(self) -> None:
        with self._card("Sites", "The model adds its services to the actors listed here.", ("sites",)):
            self.sites()
        with self._card("Composites", "Sets of actors with parameters, for sites to use.", ("composites",)):
            self.composites()
        with self._card("Platform"):
            self.field(("platform",), self._top("platform"))

    def _network(self) -> None:
        about = {"links": "Each joins two sites or routers. Every site must be able to reach every other."}
        self._cards("network", NetworkSpec, about, "Routers, generators and imported graphs")

    def _jobs(self) -> None:
        about = {
            "jobs": "An entry is one job or, with a count or a duration, a series.",
            "workflows": "Graphs of tasks: listed, read from a file, or generated.",
        }
        self._cards("workload", WorkloadSpec, about, "Users, tables and traces")
        with self._card("Files", "The data that jobs read, and where its masters are.", ("files",)):
            self.group(("files",), self._top("files"))

    def _failures(self) -> None:
        about = "A script (at), a burst (at and count), a recurring process (time_to_failure) or a trace."
        with self._card("Failures", about, ("failures",)):
            self.group(("failures",), self._top("failures"))
        with self._card("Detection", "Failures are silent until a detector notices them."):
            detection, whole = self._top("detection"), self.session.check.inherited | self.draft.document
            if detection.default is ABSENT and detection.policy and (whole.get("failures") or whole.get("recovery")):
                detection = replace(detection, default=detection.policy.default)
            self.field(("detection",), detection)
        with self._card("Recovery", "What becomes of a job that a failure has lost.", ("recovery",)):
            self.group(("recovery",), self._top("recovery"))

    def _cards(self, section: str, spec: type, about: dict[str, str], rest: str) -> None:
        """A card for each of the keys in `about`, and one for the rest of the section."""
        if not self.has_shape((section,), dict):
            return
        base = self._top(section).default
        for setting in (each for each in declared(spec) if each.key in about):
            with self._card(setting.key.title(), about[setting.key], (section, setting.key)):
                self.group((section, setting.key), inheriting(setting, base))
        with self._card(rest, key=(section,)):
            self.fields((section,), [each for each in declared(spec) if each.key not in about], base, skip=list(about))

    @contextmanager
    def _card(self, title: str, about: str = "", key: Key = ()) -> Iterator[None]:
        with ui.element("section").classes("card stack"):
            with ui.row().classes("heading"):
                ui.label(title).classes("title")
                ui.label(about).classes("note")
            if key:
                self.fault_line(key)
            yield

    def _top(self, key: str) -> Setting:
        setting = next(each for each in declared(ScenarioSpec) if each.key == key)
        return inheriting(setting, self.session.check.inherited)

    def _merge_includes(self) -> None:
        with telling_refusals():
            self.draft.merge_includes()
            self.changed(True)
