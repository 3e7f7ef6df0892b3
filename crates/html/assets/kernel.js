// The source with each line's cost, and beside it the chosen line: its advice, its picture, its PTX.
//
// data: signature, shape, completed, output, notes, totals, buffers, listings [{name, lines}], and
// instructions, findings and costs, each with a place: [index of a listing, line].

const CONTEXT_LINES = 3;
const keyOf = (place) => place.join(":");

/** What is known of each line that ran, by its key. */
const lines = new Map();
function lineAt(place) {
  const key = keyOf(place);
  if (!lines.has(key)) lines.set(key, { place, instructions: [], findings: [], costs: [], spent: new Map() });
  return lines.get(key);
}
for (const instruction of data.instructions) {
  const line = lineAt(instruction.place);
  line.instructions.push(instruction);
  for (const [unit, [spent, ideal]] of instruction.costs) {
    const before = line.spent.get(unit) ?? [0, 0];
    line.spent.set(unit, [before[0] + spent, before[1] + ideal]);
  }
}
for (const found of data.findings) {
  const places = new Set([found.place, found.other_place ?? found.place].map(lineAt));
  for (const line of places) line.findings.push(found);
}
for (const cost of data.costs) lineAt(cost.place).costs.push(cost);

const ordered = [...lines.values()].sort((a, b) => a.place[0] - b.place[0] || a.place[1] - b.place[1]);
const spentOn = (line) => sum([...line.spent.values()].map(([spent]) => spent));
const dearest = ordered.reduce((most, line) => (spentOn(line) > spentOn(most) ? line : most), ordered[0]);
const fileName = (place) => data.listings[place[0]].name.split("/").pop();
const rows = new Map();
let chosen;

/** A bar of what was needed, then what was wasted, as shares of `whole`. */
function bar(spent, ideal, whole) {
  const part = (name, amount) => html("i", { class: name, style: `width:${(100 * amount) / Math.max(whole, 1)}%` });
  return html("span", { class: "bar" }, part("good", Math.min(spent, ideal)), part("waste", Math.max(spent - ideal, 0)));
}

function totalTile({ name, requests, spent, unit, ideal }) {
  const wasteful = ideal !== null && spent > ideal;
  const remark = ideal === null ? `of ${number(requests)} by warps` : wasteful ? `${(spent / ideal).toFixed(1)} times the best` : "the least possible";
  return html("div", { class: "card tile" },
    html("div", { class: "faint" }, name),
    html("div", {}, html("strong", { class: wasteful ? "waste" : "" }, number(spent)), ` ${unit}`),
    html("div", { class: wasteful ? "waste" : "faint" }, remark));
}

function sourceRow(listing, text, lineNumber) {
  const line = lines.get(keyOf([listing, lineNumber]));
  // A line that wraps goes on under its own start.
  const indent = text.match(/^\s*/)[0].replaceAll("\t", "    ").length;
  const code = html("code", { style: `padding-left:${Math.min(indent, 32) + 2}ch` }, text.trimStart());
  const cells = [html("span", { class: "number" }, lineNumber), code];
  if (!line) return html("div", { class: "row quiet" }, cells);
  const figures = [...line.spent].map(([unit, [spent]]) => html("div", {}, `${number(spent)} ${unit.replace("constant ", "")}`));
  const divergent = sum(line.instructions.map((instruction) => instruction.divergent));
  if (divergent > 0) figures.push(html("div", {}, `${number(divergent)} divergent`));
  const ideal = sum([...line.spent.values()].map(([, ideal]) => ideal));
  const state = line.findings.length ? "has-bug" : line.costs.length ? "has-waste" : "";
  const row = html("button", { class: `row ${state}`, click: () => choose(line) }, cells,
    html("span", { class: "cost" }, figures, line.spent.size > 0 && bar(spentOn(line), ideal, spentOn(dearest))));
  rows.set(line, row);
  return row;
}

/** A file's lines, with each long run that the kernel never reached folded away. */
function listingCard({ name, lines: texts }, listing) {
  const near = new Set();
  for (const { place } of ordered.filter((line) => line.place[0] === listing)) {
    for (let offset = -CONTEXT_LINES; offset <= CONTEXT_LINES; offset++) near.add(place[1] + offset);
  }
  if (near.size === 0) return null;
  const card = html("section", { class: "card listing" }, html("h2", {}, name));
  const range = (first, end) => texts.slice(first - 1, end - 1).map((text, index) => sourceRow(listing, text, first + index));
  for (let next = 1; next <= texts.length; ) {
    const first = next;
    while (next <= texts.length && near.has(next) === near.has(first)) next++;
    const end = next, unfold = (event) => event.target.replaceWith(html("div", {}, range(first, end)));
    const folded = !near.has(first) && end - first > CONTEXT_LINES;
    fill(card, {}, folded ? [html("button", { class: "fold", click: unfold }, `show ${end - first} more lines`)] : range(first, end));
  }
  return card;
}

function findingNote({ finding, remedy }) {
  const who = ({ thread, block }) => `thread (${thread.join(", ")}) of block (${block.join(", ")})`;
  return html("div", { class: "note bug" },
    html("p", {}, html("strong", {}, `${finding.kind}: `), finding.message),
    html("p", {}, `First seen in ${who(finding)}`, finding.other && `, against ${who(finding.other)}`, `; ${counted(finding.count, "time")} in all.`),
    html("p", {}, `Remedy: ${remedy}.`));
}

const costNote = ({ cause, remedy }) =>
  html("div", { class: "note waste" }, html("p", {}, html("strong", {}, cause)), html("p", {}, `Remedy: ${remedy}.`));

function ptxTable(line, shown) {
  const row = (instruction) => html("tr", { class: instruction === shown ? "shown" : "" },
    html("td", { class: "faint" }, instruction.ptx_line),
    html("td", {}, html("code", {}, instruction.text)),
    html("td", {}, number(instruction.warps)),
    html("td", {}, (instruction.threads / Math.max(instruction.warps, 1)).toFixed(0)));
  const head = ["line", "the PTX that it became", "warps", "lanes"].map((name) => html("th", {}, name));
  return html("table", { class: "ptx" }, html("tr", {}, head), line.instructions.map(row));
}

/** Shows a line, with the picture of one of its accesses: unless told, the most wasteful. */
function choose(line, access) {
  rows.get(chosen)?.removeAttribute("aria-current");
  rows.get((chosen = line))?.setAttribute("aria-current", "true");
  // An unrolled loop repeats an access. The first of each stands for the rest.
  const nameOf = ({ text, request }) => `${text.replace(/^@\S+ /, "").split(" ")[0]} · ${request.cost}`;
  const requests = line.instructions.filter((instruction) => instruction.request);
  const names = [...new Set(requests.map(nameOf))];
  const accesses = names.map((name) => requests.find((instruction) => nameOf(instruction) === name));
  const excess = accesses.map(({ request }) => request.cost - request.ideal);
  access ??= excess.indexOf(Math.max(...excess));
  detail.replaceChildren();
  fill(detail, {}, [
    html("h2", {}, `${fileName(line.place)}, line ${line.place[1]}`),
    line.findings.map(findingNote),
    line.costs.map(costNote),
    accesses.length > 1 && choices(names, access, (index) => choose(line, index)),
    accesses.length > 0
      ? requestFigure(accesses[access].request, data.buffers)
      : html("p", { class: "faint" }, "This line made no shared, global or constant access."),
    ptxTable(line, accesses[access]),
  ]);
}

function reveal(line) {
  choose(line);
  const row = rows.get(line);
  row?.focus({ preventScroll: true });
  if (row) source.scrollTop = row.offsetTop - source.clientHeight / 2;
}

const detail = html("section", { class: "card", id: "detail", "aria-live": "polite" });
const source = html("div", { id: "source" }, data.listings.map(listingCard),
  data.output && html("section", { class: "card" }, html("h2", {}, "The kernel printed"), html("pre", {}, data.output)));
const findingLink = ({ place, finding }) =>
  html("button", { class: "bug", click: () => reveal(lineAt(place)) }, `${finding.kind}, line ${place[1]}`);

fill(document.body, {}, [
  html("header", {}, html("h1", {}, title), html("span", {}, data.shape),
    html("span", { class: "badge" }, "Emulated device: counts, not times")),
  html("code", { class: "faint signature" }, data.signature),
  html("div", { class: "tiles" },
    html("div", { class: "card tile findings" }, html("div", { class: "faint" }, "findings"),
      html("div", {}, html("strong", { class: data.findings.length ? "bug" : "" }, data.findings.length || "none")),
      html("div", { class: "links" }, data.findings.map(findingLink))),
    data.totals.map(totalTile)),
  !data.completed && html("p", { class: "bug" }, "The launch stopped early, so the counts are partial."),
  data.notes.map((note) => html("p", { class: "faint" }, note)),
  html("main", {}, source, detail),
  html("footer", { class: "faint" }, "Click a line, or press ↑ and ↓. Bars show ",
    html("b", { class: "good" }, "what was needed"), " and ", html("b", { class: "waste" }, "what was wasted"), "."),
]);

document.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const next = step && ordered[ordered.indexOf(chosen) + step];
  if (!next) return;
  event.preventDefault();
  reveal(next);
});

// `#line=12` opens the page at that line. Otherwise it opens at what most needs attention.
const asked = Number(location.hash.match(/^#line=(\d+)$/)?.[1]);
const urgent = [...data.findings, ...data.costs][0];
const opening = ordered.find((line) => line.place[1] === asked) ?? (urgent ? lineAt(urgent.place) : dearest);
if (opening) reveal(opening);
