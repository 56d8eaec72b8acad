// Keys that work anywhere on the page. In a field, those that edit text are left to the field.
const ANYWHERE = { "mod+s": "save", "mod+shift+s": "save as", "mod+o": "open", "mod+enter": "run" };
const OUTSIDE_FIELDS = {
  "mod+z": "undo",
  "mod+y": "redo",
  "mod+shift+z": "redo",
  "mod+d": "duplicate",
  delete: "delete",
  backspace: "delete",
  f2: "rename",
  escape: "escape",
};

function pressed(event) {
  const modifiers = (event.ctrlKey || event.metaKey ? "mod+" : "") + (event.shiftKey ? "shift+" : "");
  const keys = modifiers + event.key?.toLowerCase();
  const inField = event.target.closest?.("input, textarea, .q-field, .cm-editor");
  const shortcut = ANYWHERE[keys] ?? (inField ? undefined : OUTSIDE_FIELDS[keys]);
  if (!shortcut || document.querySelector(".q-dialog, .q-menu")) return;
  event.preventDefault();
  event.stopPropagation();
  if (!event.repeat || shortcut === "undo" || shortcut === "redo") emitEvent("shortcut", shortcut);
}

// Before the button that has the focus, which would take Enter for itself.
document.addEventListener("keydown", pressed, { capture: true });

// A report says which of its jobs was clicked.
window.addEventListener("message", (event) => {
  const frame = document.querySelector("iframe[data-report]");
  if (frame && event.source === frame.contentWindow && typeof event.data?.job === "string") {
    emitEvent("job", { report: frame.dataset.report, job: event.data.job });
  }
});
