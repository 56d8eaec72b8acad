"""Generates forms from declared settings."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from nicegui import ui

from actors import Settings
from actors.compute.settings import Group
from actors.plugin.distributions import Distribution
from actors.plugin.policy import PolicyOf
from actors.plugin.quantities import COUNT, Quantity
from actors.plugin.registry import REGISTRY, settings_of
from actors.plugin.settings import fold
from gridstage.gui.commands import Commands
from gridstage.gui.dialogs import ask, button, icon_button, once, small_button
from gridstage.gui.editing.declared import Setting, applying, declared, lookup, plain_value, summary_of
from gridstage.gui.editing.keys import ABSENT, KeyPath, is_within
from gridstage.gui.editing.labels import is_common, label_of
from gridstage.gui.fields import Fields
from topologies.documents.tree import dotted, find_key, text_of

COPIES = Setting(
    "count", description="The entry stands for this many copies, which are numbered from 1.", quantity=COUNT
)
_GROUPS = {"section": dict, "listed": list, "named": dict}
_ENTRIES_AT_A_TIME = 40
_FEW = 3
MORE = "(more)"
"""Added to a mapping's key, it stands for that mapping's folded settings."""


class Form(Fields):
    """A form lays out the fields for any declared settings, with their sections, lists and named entries."""

    def __init__(self, commands: Commands) -> None:
        super().__init__(commands)
        self._quantities: dict[KeyPath, Quantity | None] = {}
        """This has the quantity, such as a size, of each distribution in the form."""

    def fields(
        self,
        key: KeyPath,
        settings: Sequence[Setting],
        base: Any = None,
        *,
        drawn: bool = False,
        skip: Sequence[str] = (),
        unfolded: bool = False,
    ) -> None:
        """Add the fields for the mapping at `key`, with those for any keys that it should not have.

        `base` holds the values that the mapping inherits, and `skip` names the keys that are shown elsewhere. With
        `drawn`, any number may be a distribution. Rarely used settings are folded away, unless `unfolded` is set.
        """
        own = self.draft.get(key)
        known = {fold(each) for each in (*skip, *(setting.key for setting in settings))}
        strays = [Setting(name) for name in (own if isinstance(own, dict) else ()) if fold(name) not in known]
        every = sorted((*settings, *strays), key=lambda setting: not setting.required)
        every = [inheriting(setting.drawn() if drawn else setting, base) for setting in every]
        rare = [each for each in every if not unfolded and len(every) > _FEW and self._is_rare(key, each, base)]
        self._lay_out(key, [each for each in every if each not in rare], drawn)
        if rare:
            self._fold(key, rare, drawn)

    def _is_rare(self, key: KeyPath, setting: Setting, base: Any) -> bool:
        is_given = any(lookup(each, setting.key) is not ABSENT for each in (self.draft.get(key), base))
        is_faulty = any(is_within(fault.key, (*key, setting.key)) for fault in self.session.check.faults)
        return not (is_given or is_faulty or setting.required or is_common(key, setting.key))

    def _fold(self, key: KeyPath, settings: list[Setting], drawn: bool) -> None:
        """Put settings under a heading "More", whose fields are built only when it is first unfolded."""

        def fill() -> None:
            self.session.unfolded[*key, MORE] = more.value
            if more.value and not body.default_slot.children:
                with body:
                    self._lay_out(key, settings, drawn)
                self.show_faults()

        listed = ", ".join(label_of((*key, each.key)).lower() for each in settings)
        more = ui.expansion(f"More: {listed}", value=self.session.unfolded.get((*key, MORE), False))
        more.classes("more").props("dense switch-toggle-side duration=0").props["data-more"] = dotted(key)
        with more:
            body = ui.element().classes("stack")
        more.on_value_change(fill)
        fill()

    def _lay_out(self, key: KeyPath, settings: list[Setting], drawn: bool) -> None:
        """Add the plain fields first, then a box for each group, and last a button for each group that is absent."""
        plain, groups = ui.element().classes("fields"), ui.element().classes("stack")
        absent = ui.row().classes("adders")
        for setting in settings:
            inner = (*key, find_key(self.draft.get(key), setting.key) or setting.key)
            if setting.kind not in _GROUPS:
                with plain:
                    self.field(inner, setting)
            elif self.draft.get(inner) in (ABSENT, None, []):
                with absent:
                    self._adder(inner, setting)
            else:
                removal = ("Remove", partial(self.commands.remove, inner)) if setting.kind == "section" else None
                with groups, self.box(inner, removal):
                    self.group(inner, setting, drawn=drawn)

    def field(self, key: KeyPath, setting: Setting) -> None:
        """Add the field for one setting: a policy, a choice, a box for a distribution, or text."""
        value = self.draft.get(key)
        if setting.policy is not None:
            self._policy(key, setting, setting.policy)
        elif setting.kind == "choice":
            self.choice(key, setting, value, lambda choice: self._choose(key, choice))
        elif shape := setting.shape_of(value):
            self._quantities[key] = setting.quantity
            plain = "Use a plain value", lambda: self.restructure(key, plain_value(setting, self.draft.get(key)))
            with self.box(key, plain, setting.description).classes("shaped"):
                base = _if_alike(setting.default, value, "distribution")
                self.fields(key, applying(shape, value), base, unfolded=issubclass(shape, Distribution))
        else:
            field = self.text(key, setting)
            if setting.shapes:
                with field.slots["append"], icon_button("casino", f"Other ways to give {label_of(key)}"), ui.menu():
                    for each in setting.shapes:
                        meaning = "A random value, from a distribution" if issubclass(each, Distribution) else ""
                        ui.menu_item(meaning or summary_of(each), lambda shape=each: self._reshape(key, shape))

    def group(self, key: KeyPath, setting: Setting, *, drawn: bool = False) -> None:
        """Add the fields of a section, or the entries of a list or of a mapping of names."""
        settings = [*[COPIES] * (setting.inner is Group), *declared(setting.inner)]
        if about := setting.description or (summary_of(setting.inner) if setting.kind == "section" else ""):
            ui.label(about).classes("note")
        if not self.has_shape(key, _GROUPS[setting.kind]):
            return
        if setting.kind == "section":
            self.fields(key, settings, setting.default, drawn=drawn)
            return

        def entry(inner: KeyPath) -> None:
            if self.has_shape(inner, dict):
                self.fields(inner, settings, lookup(setting.default, str(inner[-1])), drawn=drawn)

        self.entries(key, entry, setting.default)
        self._adder(key, setting)

    def has_shape(self, key: KeyPath, shape: type) -> bool:
        """Say whether the value at `key` is absent or of the type `shape`. If not, add a text field to mend it."""
        value = self.draft.get(key)
        if fits := value in (ABSENT, None) or isinstance(value, shape):
            return fits
        self.text(key, Setting(str(key[-1]))).on("blur", lambda: self.changed(True))
        return False

    @contextmanager
    def card(self, title: str, about: str = "", key: KeyPath = ()) -> Iterator[None]:
        """Put what the block adds on a card with a title. With a `key`, the card shows that key's faults."""
        with ui.element("section").classes("card stack"):
            with ui.row().classes("heading"):
                ui.label(title).classes("title")
                ui.label(about).classes("note")
            if key:
                self.fault_line(key)
            yield

    def box(self, key: KeyPath, action: tuple[str, Callable[[], object]] | None = None, about: str = "") -> ui.element:
        """Return a frame for the fields under `key`. `action` is the text and the handler of a button on it."""
        with ui.element().classes("box stack") as box:
            with ui.row().classes("heading"):
                ui.label(label_of(key)).classes("name")
                ui.label(about).classes("note grow")
                if action:
                    small_button(action[0], f"{action[0]}: {dotted(key)}", action[1])
            self.fault_line(key)
        return box

    def entries(self, key: KeyPath, build: Callable[[KeyPath], None], inherited: Any = None) -> None:
        """Add a line for each entry at `key`. When one is unfolded, `build` is called with its key to make its form."""
        own = self.draft.get(key)
        names: list[Any] = list(own if isinstance(own, dict) else range(len(own)) if isinstance(own, list) else ())
        if isinstance(inherited, dict | list) and inherited:
            listed = ", ".join(inherited) if isinstance(inherited, dict) else f"{len(inherited):,}"
            ui.label(f"Inherited: {listed:.300}").classes("note")
        holder = ui.element().classes("entries")

        def show(start: int) -> None:
            with holder:
                for index, name in enumerate(names):
                    # One that was just added, or is at fault, is shown however far down it is.
                    if index < start + _ENTRIES_AT_A_TIME or self.session.unfolded.get((*key, name)):
                        self._entry((*key, name), build, len(names) == 1)
                if len(names) > (end := start + _ENTRIES_AT_A_TIME):
                    button(f"Show more of the {len(names):,}", lambda: show_more(end))

        def show_more(start: int) -> None:
            with holder:
                holder.clear()
                show(start)
                self.show_faults()

        show(0)

    async def add(self, key: KeyPath, noun: str, value: Any, name: str | None = None) -> None:
        """Add an entry at `key`, and unfold it. With a `name` to suggest, the user is first asked for its name."""
        if name is None:
            added: KeyPath | None = self.draft.add(key, value)
        else:
            added = await ask(f"Add {noun}", "Name", name, "Add", lambda given: self.draft.add(key, value, given))
        self._unfold(added)

    def _adder(self, key: KeyPath, setting: Setting) -> None:
        if setting.kind == "section":
            made = once(button(label_of(key), None, "add"), lambda: self.restructure(key, {}))
        else:
            noun, name = setting.key.removesuffix("s"), "" if setting.kind == "named" else None
            made = once(button(f"Add {noun}", None, "add"), lambda: self.add(key, noun, {}, name))
        made.props("dense").props["title"] = setting.description or summary_of(setting.inner) or None

    def _entry(self, key: KeyPath, build: Callable[[KeyPath], None], is_alone: bool) -> None:
        """Add an entry's heading with its buttons. Its form is built only when it is first unfolded."""

        def fill() -> None:
            self.session.unfolded[key] = entry.value
            if entry.value and not body.default_slot.children:
                with body:
                    build(key)
                self.show_faults()
            gist.set_text("" if entry.value else gist_of(self.draft.get(key))[:300])

        name = key[-1]
        entry = ui.expansion(value=self.session.unfolded.get(key, is_alone)).props(
            "dense switch-toggle-side duration=0"
        )
        entry.props["data-entry"] = dotted(key)
        with entry.add_slot("header"), ui.element().classes("grow"):
            with ui.row().classes("heading"):
                ui.label(name if isinstance(name, str) else str(name + 1)).classes(
                    "name" if isinstance(name, str) else "position"
                )
                gist = ui.label().classes("note gist grow")
                if isinstance(name, str):
                    small_button("Rename", f"Rename {dotted(key)}", partial(self.commands.rename, key))
                small_button("Duplicate", f"Duplicate {dotted(key)}", partial(self.commands.duplicate, key))
                small_button("Delete", f"Delete {dotted(key)}", partial(self.commands.remove, key))
            self.fault_line(key)
        with entry:
            body = ui.element().classes("stack")
        entry.on_value_change(fill)
        fill()

    def _unfold(self, key: KeyPath | None) -> None:
        if key is not None:
            self.session.unfolded[key] = True
            self.changed(True)

    def _choose(self, key: KeyPath, choice: Any) -> None:
        """Set a choice. A new kind of distribution keeps the parameters that apply to it, and drops the others."""
        if fold(key[-1]) != "distribution" or choice is ABSENT:
            return self.restructure(key, choice)
        quantity = self._quantities.get(key[:-1])
        old, new = self.draft.get(key[:-1]), {"distribution": choice}
        kept = {each.key: lookup(old, each.key) for each in applying(Distribution, new)} | new
        middle = plain_value(Setting("", quantity=quantity), old)  # The number is carried over to the new kind.
        kept |= {name: middle for name in ("value", "mean", "min", "max") if kept.get(name) is ABSENT}
        return self.restructure(key[:-1], {name: value for name, value in kept.items() if value is not ABSENT})

    def _reshape(self, key: KeyPath, shape: type[Settings]) -> None:
        """Replace a plain value with a distribution or another mapping, which starts from that value."""
        value = self.draft.get(key)
        is_random = issubclass(shape, Distribution)
        carried = ["min", "max"] if is_random else ["among"] * ("among" in shape.model_fields)
        start = {} if value is ABSENT else dict.fromkeys(carried, value)
        self.restructure(key, {"distribution": "uniform", **start} if is_random else start)

    def _change_policy(self, key: KeyPath, kind: PolicyOf, name: Any) -> None:
        """Choose another policy, and keep the settings that it shares with the old one.

        Otherwise a comparison of the two would differ in more than the policy.
        """
        old, kept = self.draft.get(key), {}
        with suppress(ValueError):
            if isinstance(old, dict) and name is not ABSENT:
                shared = {fold(each.key) for each in declared(settings_of(REGISTRY.find(kind.kind, text_of(name))))}
                kept = {each: value for each, value in old.items() if fold(each) in shared}
        self.restructure(key, {kind.selector: name, **kept} if kept else name)

    def _policy(self, key: KeyPath, setting: Setting, kind: PolicyOf) -> None:
        """Add the choice of a policy, and a field for each setting of the policy that is in effect."""

        def name_in(value: Any) -> Any:
            return lookup(value, kind.selector) if isinstance(value, dict) else value

        def store(name: str, value: Any) -> None:
            own = self.draft.get(key)
            keys = own if isinstance(own, dict) else {kind.selector: text_of(effective)}
            keys = {each: item for each, item in {**keys, name: value}.items() if item is not ABSENT}
            self.draft.set(key, keys, typing=True)

        value, default = self.draft.get(key), name_in(setting.default)
        if default is ABSENT and kind.default and isinstance(value, dict):
            default = kind.default
        effective = default if name_in(value) in (ABSENT, None) else name_in(value)
        policy, settings = None, []
        with suppress(ValueError):  # validation names it
            policy = REGISTRY.find(kind.kind, text_of(effective))
            settings = list(declared(settings_of(policy)))
        base = setting.default if fold(default) == fold(effective) else None
        known = {fold(kind.selector), *(fold(each.key) for each in settings)}
        settings += [Setting(name) for name in (value if isinstance(value, dict) else ()) if fold(name) not in known]
        with ui.element().classes("fields box shaped" if settings else "contents"):
            about = summary_of(policy) if policy else ""
            shown = replace(setting, default=default)
            self.choice(key, shown, name_in(value), lambda name: self._change_policy(key, kind, name), about)
            for each in settings:
                name = find_key(value, each.key) or each.key
                self.text((*key, name), inheriting(each, base), partial(store, name))


def inheriting(setting: Setting, base: Any) -> Setting:
    """Return the setting with the value that `base` has for it, if any, as its default."""
    inherited = lookup(base, setting.key)
    return setting if inherited is ABSENT else replace(setting, default=inherited, required=False)


def _if_alike(base: Any, own: Any, selector: str) -> Any:
    """Return `base` if it agrees with `own` on the key `selector`, and otherwise None."""
    return base if lookup(base, selector) == lookup(own, selector) else None


def gist_of(value: Any) -> str:
    """Sum a value up in one line, for an entry that is folded."""
    if isinstance(value, list):
        return ", ".join(map(gist_of, value[:20]))
    if not isinstance(value, dict):
        return text_of(value)
    parts = {name: f"({gist_of(item)})" if isinstance(item, dict) else gist_of(item) for name, item in value.items()}
    return " · ".join(part if name in ("type", "distribution") else f"{name} {part}" for name, part in parts.items())
