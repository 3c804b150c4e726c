// The list of cases. The address and the history hold its state, so that reloading, Back and links all work.
const byId = (id) => document.getElementById(id);
const [section, controls, list, more] = ["cases", "filters", "list", "more"].map(byId);
const OPEN_AT_FIRST = 5;
const STEP = 100;
const problemCount = cases.filter((entry) => entry.problem).length;
let view;
let terms = [];
let matching = [];
// `matching`, after a linked case that would otherwise be out of view.
let listed = [];
let isTyping = false;

function caseElement(entry) {
  const element = build(entry.node, targetsIn(view), terms);
  const link = make("a", { className: "permalink", href: addressOf({ case: entry.id }) }, tr("Link to this case"));
  element.lastChild.append(link);
  for (const mark of element.querySelectorAll(".source mark")) mark.closest(".source").open = true;
  return element;
}

function scrollToMarks(element) {
  for (const box of element.querySelectorAll(".long")) {
    const mark = box.querySelector("mark");
    if (mark) box.scrollTop = mark.offsetTop - box.clientHeight / 3;
  }
}

function showUpTo(end) {
  for (let place = list.children.length; place < Math.min(end, listed.length); place++) {
    const entry = listed[place];
    const isWanted = entry.problem || terms.length || view.sort;
    list.appendChild(caseElement(entry)).open = listed.length === 1 || (place < OPEN_AT_FIRST && Boolean(isWanted));
  }
  more.hidden = list.children.length === listed.length;
  byId("shown").textContent = statusLine();
}

function statusLine() {
  const inView = listed.slice(0, list.children.length);
  const slots = { shown: inView.length - (listed.length - matching.length), matching: matching.length, total: cases.length };
  const sentences = [];
  if (!matching.length) sentences.push(tr("Nothing matches."));
  else if (matching.length === cases.length) sentences.push(tr("Showing {shown} of {total}.", slots));
  else sentences.push(tr("Showing {shown} of {matching} that match, out of {total}.", slots));
  const problemsIn = (entries) => entries.filter((entry) => entry.problem).length;
  const [further, hidden] = [problemsIn(listed) - problemsIn(inView), problemCount - problemsIn(listed)];
  if (further) sentences.push(tr("Further down: {n} with a failure, an error or a regression.", { n: further }));
  if (hidden) sentences.push(tr("Hidden by the filters: {n} with a failure, an error or a regression.", { n: hidden }));
  if (listed[0] !== matching[0]) sentences.push(tr("The linked case, {id}, is shown first.", { id: listed[0].id }));
  if (view.case && !linkedCase()) sentences.push(tr("This report has no case {id}.", { id: view.case }));
  return sentences.join(" ");
}

function linkedCase() {
  return cases.find((entry) => entry.id === view.case);
}

function linkedElement() {
  return list.children[listed.indexOf(linkedCase())];
}

function draw() {
  terms = termsOf(view.q ?? "");
  const holdsTerms = searcher(terms);
  listed = matching = casesIn(view, holdsTerms);
  const linked = linkedCase();
  const shown = Math.max(firstPage, history.state?.shown ?? 0);
  if (linked && !matching.slice(0, shown + STEP).includes(linked)) {
    listed = [linked, ...matching.filter((entry) => entry !== linked)];
  }
  if (byId("search").value !== (view.q ?? "")) byId("search").value = view.q ?? "";
  byId("sort").value = view.sort === "drop" ? "drop" : "";
  for (const menu of menus) updateMenu(menu, view, holdsTerms);
  byId("applied").textContent = described(view);
  byId("clear").hidden = !described(view);
  list.replaceChildren();
  showUpTo(Math.max(shown, listed.indexOf(linked) + 1));
  if (linked) linkedElement().open = true;
}

// Makes the list follow the address. Where only the open case differs, the rest stays as the reader left it.
function followAddress() {
  const [before, wasOpen] = [view, view && linkedElement()];
  view = readView();
  const hasSameFilters = before && addressOf({ ...before, case: "" }) === addressOf({ ...view, case: "" });
  if (!hasSameFilters || listed !== matching || (view.case && !linkedElement())) return draw();
  if (wasOpen) wasOpen.open = false;
  if (view.case) linkedElement().open = true;
  showUpTo(0);
}

// An entry of the history that has a state was seen before, and the browser knows where it was scrolled to.
// The state says how many cases were in view.
function remember(next, replaces, shown = 0) {
  history[replaces ? "replaceState" : "pushState"]({ shown }, "", addressOf(next));
}

function scrollToView() {
  if (!Object.keys(view).length) return;
  const element = linkedElement();
  (element ?? section).scrollIntoView();
  (element?.firstChild ?? section).focus({ preventScroll: true });
}

function onControl({ target }) {
  const isSearch = target.name === "q";
  // One search is one step back, however many keys it took.
  remember({ ...view, case: "", [target.name]: target.value }, isSearch && isTyping);
  isTyping = isSearch;
  view = readView();
  draw();
}

function onListClick({ target }) {
  if (target.matches("img")) target.classList.toggle("enlarged");
  const element = target.closest(".case > summary")?.parentElement;
  if (!element) return;
  const { id } = listed[[...list.children].indexOf(element)];
  const opens = !element.open;
  if (opens || id === view.case) remember({ ...view, case: opens ? id : "" }, !opens, list.children.length);
  isTyping = false;
  view = readView();
}

function onLinkClick(event) {
  const address = event.target.closest("a")?.getAttribute("href");
  if (address === "#cases") {
    // Following it would drop the filters.
    event.preventDefault();
    section.scrollIntoView();
    section.focus({ preventScroll: true });
  } else if (address === location.hash) scrollToView();
}

function start() {
  addMenus(byId("sort").parentElement);
  byId("sort").parentElement.hidden = !hasDrops;
  controls.hidden = false;
  list.classList.add("scripted");
  controls.addEventListener("input", onControl);
  list.addEventListener("click", onListClick);
  list.addEventListener("toggle", ({ target }) => terms.length && scrollToMarks(target), true);
  document.addEventListener("click", onLinkClick);
  byId("clear").addEventListener("click", () => {
    remember({}, false);
    isTyping = false;
    followAddress();
    byId("search").focus();
  });
  more.addEventListener("click", () => {
    const first = list.children.length;
    showUpTo(first + STEP);
    history.replaceState({ shown: list.children.length }, "");
    list.children[first].firstChild.focus();
  });
  addEventListener("hashchange", () => {
    isTyping = false;
    followAddress();
    if (history.state === null) scrollToView();
    history.replaceState({ shown: list.children.length }, "");
  });
  followAddress();
  if (view.case || (Object.keys(view).length && !history.state?.shown)) {
    // After a reload, the browser would go back to a position in a list that had other cases open.
    history.scrollRestoration = "manual";
    scrollToView();
    addEventListener("pageshow", () => setTimeout(() => (history.scrollRestoration = "auto")), { once: true });
  }
}

if (cases.length) start();
