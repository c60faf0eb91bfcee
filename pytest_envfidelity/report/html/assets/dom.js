// Recorded text reaches the page through `element` alone, which makes text nodes and never parses markup.

const root = document.getElementById("envfidelity");
const data = JSON.parse(document.getElementById("ef-data").textContent);
const UNPRINTABLE = /[\0-\t\v-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\p{Surrogate}]/gu;

function visible(text) {
  return String(text).replace(UNPRINTABLE, (found) => "\\u" + found.charCodeAt(0).toString(16).padStart(4, "0"));
}

/** `element("a.row", {href}, ...children)`. The properties are optional; null and false children are skipped. */
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.className = classes.join(" ");
  if (children[0]?.constructor === Object) Object.assign(node, children.shift());
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) node.append(child instanceof Node ? child : visible(child));
  }
  return node;
}

const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
const anchorOf = (probe, ordinal) => `#step-${probe}-${ordinal}`;
const callOf = (step) => (step.method ? `${step.method} ${step.path}` : `record ${step.ordinal}`);
const differs = (step) => step.state !== "agrees" && step.state !== "unobserved";

async function copyCommand(button) {
  const code = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(code); // the clipboard is closed to pages served over plain HTTP
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}
