"use strict";
// `nodes` is the table that _nodes.py describes. A case is [its node, whether it is a problem, ...its facets].
const { nodes, cases, page } = JSON.parse(document.getElementById("data").textContent);
const [filters, search, shown, list, more] = ["filters", "search", "shown", "list", "more"].map((id) =>
  document.getElementById(id),
);
const OPEN = 5;
const STEP = 100;
const MOST_PRINTED = 1000;
const problems = cases.filter(isProblem).length;
let matching = cases;
let searchable;
let restore;

function isProblem(entry) {
  return entry[1] === 1;
}

function build(number) {
  const row = nodes[number];
  if (typeof row === "string") return document.createTextNode(row);
  const { tag, ...attributes } = nodes[row[0]];
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of row.slice(1)) element.appendChild(build(child));
  return element;
}

function folded(text) {
  return text.normalize("NFKC").toLowerCase();
}

// Children come before their parents, so one pass marks every element that holds the word.
function holding(word) {
  searchable ??= nodes.map((row) => (typeof row === "string" ? folded(row) : row));
  const found = new Uint8Array(nodes.length);
  searchable.forEach((row, number) => {
    found[number] = typeof row === "string" ? row.includes(word) : Array.isArray(row) && row.some((at) => found[at]);
  });
  return found;
}

function showUpTo(end) {
  for (let place = list.children.length; place < Math.min(end, matching.length); place++) {
    const element = list.appendChild(build(matching[place][0]));
    element.open = matching.length === 1 || (place < OPEN && isProblem(matching[place]));
  }
  const count = list.children.length;
  const unseen = problems - matching.slice(0, count).filter(isProblem).length;
  const figure = (number) => number.toLocaleString("en");
  const scope = matching.length < cases.length ? ` that match, out of ${figure(cases.length)}` : "";
  shown.textContent =
    (count ? `Showing ${figure(count)} of ${figure(matching.length)}${scope}.` : "Nothing matches.") +
    (unseen ? ` Not shown: ${figure(unseen)} with a failure, an error or a regression.` : "");
  more.hidden = count === matching.length;
}

function filter() {
  const chosen = [...filters.querySelectorAll("select, :checked[type=checkbox]")].filter((control) => control.value);
  const facets = chosen.map((control) => Number(control.value));
  const words = folded(search.value).split(/\s+/).filter(Boolean).map(holding);
  matching = cases.filter(
    (entry) => facets.every((facet) => entry.includes(facet, 2)) && words.every((found) => found[entry[0]]),
  );
  list.replaceChildren();
  showUpTo(page);
}

function beforePrinting() {
  const count = list.children.length;
  showUpTo(Math.min(matching.findLastIndex(isProblem) + 1, MOST_PRINTED));
  const failures = [...list.children].filter((_, place) => isProblem(matching[place]));
  const closed = [...failures, ...document.querySelectorAll(".option-set")].filter((element) => !element.open);
  for (const element of closed) element.open = true;
  restore ??= () => {
    for (const element of closed) element.open = false;
    while (list.children.length > count) list.lastChild.remove();
    showUpTo(count);
    restore = undefined;
  };
}

if (cases.length) {
  filters.hidden = false;
  filters.addEventListener("input", filter);
  more.addEventListener("click", () => {
    const first = list.children.length;
    showUpTo(first + STEP);
    list.children[first].querySelector("summary").focus();
  });
  addEventListener("beforeprint", beforePrinting);
  addEventListener("afterprint", () => restore?.());
  filter();
}
