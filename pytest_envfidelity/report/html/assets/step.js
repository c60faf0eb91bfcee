// The view of one step.

const LISTED_DIFFERENCES = 4;
const KNOWN_STATES = {
  known: "A known disagreement.",
  changed: "A known disagreement, but its differences have changed.",
  fixed: "A known disagreement that now agrees. Drop its entry with --env-update-known.",
  expired: "A known disagreement whose entry has expired.",
};

function stepView(step, buttons) {
  const where = [data.probes[step.probe], `step ${step.ordinal}`, step.tool ?? step.name].filter(Boolean).join(" · ");
  const verdict = element(`span.verdict`, element(`i.${step.state}`), data.states[step.state]);
  const detail = step.detail;
  return [
    element("header", element("div", element("h2", callOf(step)), element("div.muted", verdict, where)), buttons),
    element(
      "div.content",
      notices(step),
      step.differences && part("Differences", differenceTable(step)),
      detail && part("Request", requestView(step), "with ids translated"),
      "live_status" in step && part("Answers", answersView(step), sourceOf(step)),
      detail?.ids.length > 0 && part("Ids mapped", idsView(detail), "application → environment"),
      letThrough(step),
      step.test && data.command && part("Run it again", commandView(`${data.command} ${step.test}`)),
    ),
  ];
}

function part(title, content, aside) {
  return [element("h3", title, aside && element("small", aside)), content];
}

function sourceOf(step) {
  if (step.source) return `the environment's answer is ${step.source}` + (step.source_reason ? ` (${step.source_reason})` : "");
}

function stepLink(step, ordinal) {
  return element("a", { href: anchorOf(step.probe, ordinal) }, `step ${ordinal}`);
}

function notices(step) {
  const followers = data.steps.filter((other) => other.probe === step.probe && other.follows === step.ordinal);
  const links = followers.map((other) => stepLink(step, other.ordinal));
  const follows = "follows" in step;
  return [
    step.error && element("div.notice.warning", `No verdict: ${step.error}`),
    step.reason && element("div.notice", `This record is not compared: ${step.reason}.`),
    step.known && knownNotice(step.known),
    follows && element("div.notice", "This follows from a write that went otherwise in the environment: ", stepLink(step, step.follows)),
    links.length > 0 && element("div.notice", `Fixing this write should also win ${counted(links.length, "later step")}: `, links),
    !follows && step.hints?.map((kind) => element("div.notice", element("b", "Hint: "), data.hints[kind] ?? kind)),
  ];
}

function knownNotice(known) {
  const isWebLink = /^https?:\/\//i.test(known.link ?? "");
  return element(
    known.state === "known" ? "div.notice" : "div.notice.warning",
    element("b", KNOWN_STATES[known.state]),
    known.reason && ` ${known.reason}`,
    known.expires && ` (expires ${known.expires})`,
    known.link && [" ", isWebLink ? element("a", { href: known.link, rel: "noreferrer" }, known.link) : known.link],
    known.changes?.map((change) => element("div", change)),
  );
}

function differenceTable(step) {
  const key = (difference) => JSON.stringify([difference.category, difference.pointer, difference.header]);
  const remaining = step.remaining ?? step.differences;
  const standing = new Set(remaining.map(key));
  const waived = step.differences.filter((difference) => !standing.has(key(difference)));
  const rows = [...remaining.map((one) => differenceRows(one, false)), ...waived.map((one) => differenceRows(one, true))];
  const folds = Boolean(step.detail?.rows) && rows.length > LISTED_DIFFERENCES + 1; // the answers below mark them all
  const rest = element("tbody", { hidden: folds }, rows.slice(LISTED_DIFFERENCES));
  const unfold = (event) => {
    rest.hidden = false;
    event.target.remove();
  };
  return [
    element(
      "table.list",
      element("thead", element("tr", element("th", "Where"), element("th", "Application"), element("th", "Environment"))),
      element("tbody", rows.slice(0, LISTED_DIFFERENCES)),
      rest,
    ),
    folds && element("button.rest", { onclick: unfold }, `Show ${rows.length - LISTED_DIFFERENCES} more`),
    step.differences_omitted > 0 && element("div.empty", `${step.differences_omitted} more are not listed.`),
  ];
}

function differenceRows(difference, waived) {
  const { category, severity, header, pointer, live, env, note } = difference;
  const side = (kind, value, other) =>
    element("td", value == null ? element("span.muted", "absent") : element(`code.${kind}`, other ? marked(value, other) : value));
  const valueless = category === "refused" || (live == null && env == null);
  const row = element(
    `tr${waived ? ".waived" : ""}${note ? ".noted" : ""}`,
    element(
      "td",
      element(`span.tag.${severity}`, category), " ",
      element("code", header ? `header ${header}` : pointer), " ",
      element("span.muted", waived ? "excused" : severity),
    ),
    valueless ? element("td", { colSpan: 2 }, env ?? data.meanings[category]) : [side("live", live, env), side("env", env, live)],
  );
  return [row, note && element("tr", element("td"), element("td.muted", { colSpan: 2 }, note))];
}

function requestView({ method, detail }) {
  return [
    element("pre", element("b", `${method} ${detail.sent}`), detail.body.length > 0 && `\n\n${detail.body.join("\n")}`),
    detail.sent !== detail.recorded && element("div.muted", "Recorded as ", element("code", detail.recorded)),
  ];
}

function answersView(step) {
  const tag = step.live_status === step.env_status ? "span.tag" : "span.tag.critical";
  const head = element(
    "div.line.head",
    element("span", "Application", element(tag, step.live_status)),
    element("span", "Environment", element(tag, step.env_status ?? "no answer")),
  );
  const rows = step.detail?.rows;
  const missing = step.detail ? "These bodies were left out to keep the page small. Run the step alone to see them."
    : step.differences ? "The bodies are in the HTML report of the run itself."
    : "The answers agree, so their bodies were not kept.";
  return element("div.sides", head, rows ? rows.map(rowView) : element("div.fold", missing));
}

function rowView(row) {
  if (row[0] === "fold") return foldView(row[1], row[2]);
  const [mark, depth, live, env] = row;
  const side = (text, other) =>
    text === null ? element("span.absent") : element("span", mark === "differs" && other ? marked(text, other) : text);
  const line = element(`div.line.${mark}`, side(live, env), side(env, live));
  line.style.setProperty("--depth", depth);
  if (mark === "let") line.title = "Let through: a mapped id, a clock or a generated value";
  if (mark === "excused") line.title = "Excused by a rule or an accepted change";
  return line;
}

function foldView(count, rows) {
  const label = counted(count, "equal line");
  if (!rows.length) return element("div.fold", label);
  const rest = count > rows.length ? [foldView(count - rows.length, [])] : [];
  return element("button.fold", { onclick: (event) => event.target.replaceWith(...rows.map(rowView), ...rest) }, `Show ${label}`);
}

/** `text` with the words between its common start and end with `other` marked. */
function marked(text, other) {
  const [ours, theirs] = [text, other].map((line) => line.match(/[\p{L}\p{N}]+|[^]/gu) ?? []);
  const shortest = Math.min(ours.length, theirs.length);
  let start = 0;
  let end = 0;
  while (start < shortest && ours[start] === theirs[start]) start++;
  while (end < shortest - start && ours.at(-1 - end) === theirs.at(-1 - end)) end++;
  const [before, changed, after] = [[0, start], [start, ours.length - end], [ours.length - end]].map((span) => ours.slice(...span).join(""));
  return [before, changed && element("mark", changed), after];
}

function idsView({ ids, ids_total }) {
  const pairs = ids.map(([live, env]) => element("span", element("code.live", live), " → ", element("code.env", env)));
  return element("div.pairs", pairs, ids_total > ids.length && element("span.muted", `and ${ids_total - ids.length} more`));
}

function letThrough(step) {
  const counts = Object.entries(step.normalised ?? {}).map(([name, count]) => `${name.replace("_", " ")} ${count}`);
  const lines = [
    ["Normalised", counts],
    ["Query names that the tool does not take", step.ignored_query],
    ["Rules", step.rules_used],
    ["Accepted changes", step.accepted_used],
  ].filter(([, items]) => items?.length);
  return lines.length > 0 && part("Let through", lines.map(([title, items]) => element("div.muted", `${title}: ${items.join(", ")}`)));
}

function commandView(command) {
  return element("div.command", element("code", command), element("button.plain.copy", "Copy"));
}
