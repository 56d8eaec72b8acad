"""Lays a scenario's settings out on the tabs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from nicegui import ui

import topologies
from gridstage.gui.dialogs import button, telling_refusals
from gridstage.gui.editing.declared import Setting, declared, lookup
from gridstage.gui.editing.keys import ABSENT, KeyPath
from gridstage.gui.editing.labels import label_of
from gridstage.gui.forms import inheriting
from gridstage.gui.inspector import Inspector
from topologies.documents.files import is_document, read_document
from topologies.schema.network import NetworkSpec
from topologies.schema.scenario import InformationSpec, PoliciesSpec, ScenarioSpec, WorkloadSpec

TABS = ("Grid", "General", "Sites", "Network", "Data", "Jobs", "Failures", "Execute")
_HOMES = {
    **dict.fromkeys(("sites", "composites", "platform"), "Sites"),
    "network": "Network",
    **dict.fromkeys(("files", "datasets", "rules", "transfers"), "Data"),
    "workload": "Jobs",
    "positions": "Grid",
    **dict.fromkeys(("failures", "detection", "recovery"), "Failures"),
}
"""A key that is not listed here stands under General."""


def tab_of(key: KeyPath) -> str:
    """Return the name of the tab on which the field for `key` stands."""
    return "General" if key[0] == "positions" else _HOMES.get(str(key[0]), "General")


class Tab(Inspector):
    """This is the form that fills one tab. A new one is made whenever the fields must be built again."""

    _policies_holder: ui.element | None = None

    def build(self, name: str) -> None:
        """Add the fields of the tab with this name, and mark their faults."""
        builders: dict[str, Callable[[], None]] = {
            "Grid": self.inspect,
            "Data": self._data,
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
        with self.card("Scenario"):
            self.fields((), settings, self.session.check.inherited, skip=own)
            if self.draft.document.get("include"):
                button("Copy the included files into this one", self._merge_includes, "merge").props("dense")
        with self.card("Model", "Which services the grid has, and how they are wired."):
            self._model()
        with self.card("Policies", "Only those that fit the model and this scenario are offered.", ("policies",)):
            if self.has_shape(("policies",), dict):
                with ui.element().classes("stack") as self._policies_holder:
                    self._policies()
        if any(fault.key[:1] == ("positions",) for fault in self.session.check.faults):
            with self.card("Positions on the canvas"):
                self.field(("positions",), self._top("positions"))
        with self.card("Information", key=("information",)):
            self.group(("information",), replace(self._top("information"), inner=InformationSpec))

    def _model(self) -> None:
        shipped, key = topologies.models(), ("model",)
        setting, value = replace(self._top("model"), choices=tuple(shipped)), self.draft.get(key)
        name = setting.write(setting.default if value is ABSENT else value)
        about = read_document(shipped[name], "model").get("description", "") if name in shipped else ""
        self.choice(key, setting, value, lambda model: self.restructure(key, model), about)

        with button("Use a model file", None, "description").props("dense"), ui.menu().classes("picker") as menu:
            listed = ui.element().classes("choices")

        def fill() -> None:
            with listed.clear():
                for file in (each for each in self._files() if is_document(Path(each))):
                    ui.menu_item(file, partial(self.restructure, key, file)).props("dense")
                ui.label("These are the YAML and XML files under the folder.").classes("note")

        menu.on("before-show", fill)

    def renew_policies(self) -> None:
        """Offer the policies that fit now. Nothing else is rebuilt, nor is this while the user types in it."""
        if self._policies_holder is not None and (self.draft.typing or ("",))[0] != "policies":
            with self._policies_holder.clear():
                self._policies()

    def _policies(self) -> None:
        check, own = self.session.check, self.draft.get(("policies",))
        settings = [
            replace(each, choices=check.offered.get(each.key, each.choices), required=False)
            for each in declared(PoliciesSpec)
        ]
        shown = [each for each in settings if each.choices or lookup(own, each.key) is not ABSENT]
        self.fields(("policies",), shown, check.inherited.get("policies"), unfolded=True)

    def _sites(self) -> None:
        with self.card("Sites", "The model adds its services to the actors listed here.", ("sites",)):
            self.sites()
        with self.card("Composites", "Sets of actors with parameters, for sites to use.", ("composites",)):
            self.composites()
        with self.card("Platform"):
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

    def _data(self) -> None:
        about = {
            "files": "The data that jobs read, and where it is stored.",
            "datasets": "Files that belong together.",
            "rules": "How many copies to keep, and where.",
        }
        for name in (each.key for each in declared(ScenarioSpec) if _HOMES.get(each.key) == "Data"):
            with self.card(label_of((name,)), about.get(name, ""), (name,)):
                self.group((name,), self._top(name))

    def _failures(self) -> None:
        about = "A script (at), a burst (at and count), a recurring process (time_to_failure) or a trace."
        with self.card("Failures", about, ("failures",)):
            self.group(("failures",), self._top("failures"))
        with self.card("Detection", "Failures are silent until a detector notices them."):
            detection, whole = self._top("detection"), self.session.check.inherited | self.draft.document
            if detection.default is ABSENT and detection.policy and (whole.get("failures") or whole.get("recovery")):
                detection = replace(detection, default=detection.policy.default)
            self.field(("detection",), detection)
        with self.card("Recovery", "What becomes of a job that a failure has lost.", ("recovery",)):
            self.group(("recovery",), self._top("recovery"))

    def _cards(self, section: str, spec: type, about: dict[str, str], rest: str) -> None:
        """Add a card for each of the section's keys in `about`, and one titled `rest` for all its other keys."""
        if not self.has_shape((section,), dict):
            return
        base = self._top(section).default
        for setting in (each for each in declared(spec) if each.key in about):
            with self.card(setting.key.title(), about[setting.key], (section, setting.key)):
                self.group((section, setting.key), inheriting(setting, base))
        with self.card(rest, key=(section,)):
            self.fields(
                (section,),
                [each for each in declared(spec) if each.key not in about],
                base,
                skip=list(about),
                unfolded=True,
            )

    def _top(self, key: str) -> Setting:
        """Return a setting at the top of the scenario, with any value that it inherits as its default."""
        setting = next(each for each in declared(ScenarioSpec) if each.key == key)
        return inheriting(setting, self.session.check.inherited)

    def _merge_includes(self) -> None:
        with telling_refusals():
            self.draft.merge_includes()
            self.changed(True)
