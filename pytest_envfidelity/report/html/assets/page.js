// The list of steps, its filters, and moving from step to step.

const PAGE_SIZE = 15;
const byId = (name) => document.getElementById(`ef-${name}`);
const dialog = byId("step");
const cells = [...root.querySelectorAll(".strip a")]; // one for each of data.steps, in the same order
const indexes = new Map(data.steps.map((step, index) => [anchorOf(step.probe, step.ordinal), index]));

const FILTERS = {
  state: (step, value) => step.state === value,
  probe: (step, value) => step.probe === Number(value),
  tool: (step, value) => step.tool === value,
  source: (step, value) => step.source === value,
  category: (step, value) => step.categories?.includes(value),
};
let filter = null; // the pressed button
let listed = []; // indexes into data.steps
let limit = PAGE_SIZE;

function searchText(step) {
  const differences = (step.differences ?? []).flatMap(Object.values);
  return (step.text ??= [callOf(step), step.name, data.probes[step.probe], ...differences].join(" ").toLowerCase());
}

function applyFilters() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const narrowed = Boolean(filter || words.length);
  const matches = (step) =>
    (!filter || FILTERS[filter.dataset.filter](step, filter.dataset.value)) &&
    words.every((word) => searchText(step).includes(word));
  const wanted = data.steps.map(narrowed ? matches : differs);
  listed = [...wanted.keys()].filter((index) => wanted[index]);
  cells.forEach((cell, index) => cell.classList.toggle("dimmed", narrowed && !wanted[index]));
  byId("shown").textContent = narrowed ? `${listed.length} of ${data.steps.length} match` : `${listed.length} that do not agree`;
  byId("clear").hidden = !filter;
  byId("clear").textContent = filter ? `${filter.dataset.label} ✕` : "";
  limit = PAGE_SIZE;
  drawList();
}

function drawList() {
  byId("list").replaceChildren(...listed.slice(0, limit).map((index) => listRow(data.steps[index])));
  byId("more").hidden = listed.length <= limit;
}

function listRow(step) {
  const why = "follows" in step ? `follows step ${step.follows}` : (step.categories?.join(", ") ?? data.states[step.state]);
  return element(
    "a.row",
    { href: anchorOf(step.probe, step.ordinal) },
    element(`i.${step.state}`),
    element("code", callOf(step)),
    element("span.muted", `${why} · ${data.probes[step.probe]} · ${step.ordinal}`),
  );
}

function toggleFilter(button) {
  filter?.setAttribute("aria-pressed", "false");
  filter = filter === button ? null : button;
  filter?.setAttribute("aria-pressed", "true");
  applyFilters();
  if (filter && filter.dataset.filter !== "state") byId("steps").scrollIntoView({ block: "nearest", behavior: "smooth" });
}

function moveButton(id, label, key, index) {
  const step = data.steps[index];
  const onclick = () => location.replace(anchorOf(step.probe, step.ordinal));
  return element("button.plain", { id: `ef-${id}`, title: `Key: ${key}`, disabled: !step, onclick }, label);
}

function showLinkedStep() {
  const index = indexes.get(location.hash);
  if (index === undefined) return dialog.close();
  const buttons = [
    moveButton("previous", "← Previous", "left arrow", listed.findLast((other) => other < index)),
    moveButton("next", "Next →", "right arrow", listed.find((other) => other > index)),
    element("button.plain", { title: "Key: Escape", onclick: () => dialog.close() }, "Close"),
  ];
  dialog.replaceChildren(...stepView(data.steps[index], buttons));
  if (!dialog.open) dialog.showModal();
  dialog.focus();
  dialog.scrollTop = 0;
}

root.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-filter]");
  if (button) toggleFilter(button);
  else if (target.matches(".copy")) copyCommand(target);
  else if (target === dialog) dialog.close(); // a click on the backdrop
});
dialog.tabIndex = -1;
dialog.addEventListener("keydown", ({ key, altKey }) => {
  const button = { ArrowLeft: "previous", ArrowRight: "next" }[key];
  if (button && !altKey) byId(button).click();
});
dialog.addEventListener("close", () => {
  if (!dialog.open && indexes.has(location.hash)) history.replaceState(null, "", location.href.split("#")[0]);
});
byId("search").addEventListener("input", applyFilters);
byId("clear").addEventListener("click", () => toggleFilter(filter));
byId("more").addEventListener("click", () => {
  limit += 100;
  drawList();
});
addEventListener("hashchange", showLinkedStep);

cells.forEach((cell, index) => {
  const step = data.steps[index];
  cell.title = visible(`${step.ordinal}: ${callOf(step)} (${data.states[step.state]})`);
  if (!differs(step)) cell.tabIndex = -1;
});
document.body.prepend(root); // pytest-html puts us below its title and its table of the machine
applyFilters();
showLinkedStep();
