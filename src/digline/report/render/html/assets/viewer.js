// The viewer's pages. All markup comes escaped from its server, and the page's policy runs no script but this one.
const $ = (id) => document.getElementById(id);
const data = () => document.querySelector("main").dataset;
const REFRESH_MS = 2000;
let [latestText, latestRequest, listedView] = ["", 0, null];

async function get(address) {
  const reply = await fetch(address).catch(() => null);
  $("lost").hidden = Boolean(reply) && reply.status !== 403;
  return $("lost").hidden ? reply : null;
}

// Replaces the page with a newer one, unless the reader is in the middle of something.
async function follow() {
  const { refresh, whole } = data();
  if (!refresh && !whole) return showView();
  const isBusy = () => document.querySelector("main :is(:checked, .case[open], .rest[open])");
  const text = !isBusy() && (await (await get(refresh ?? `${location.search}&${whole}`))?.text());
  if (text && text !== latestText && !isBusy()) {
    const newer = new DOMParser().parseFromString((latestText = text), "text/html");
    const opened = [...document.querySelectorAll("details")].map((details) => details.open);
    if (refresh) newer.querySelectorAll("details:not(.case)").forEach((details, at) => (details.open = opened[at] ?? details.open));
    document.title = newer.title;
    $("page").replaceWith(newer.getElementById("page"));
    if (!data().refresh) return follow();
  }
  setTimeout(follow, REFRESH_MS);
}

// The address's fragment holds the filters, as in the report's file. One with no "=" names a section.
function view() {
  return new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");
}

// An entry of the history that was seen before has the reader's place as its state, so reloading and Back keep it.
async function showView() {
  if (!$("filters")) return;
  const [filters, place] = [view(), history.state];
  for (const control of $("filters").querySelectorAll("[name]")) {
    const value = filters.get(control.name) ?? "";
    if (control.options && ![...control.options].some((option) => option.value === value)) control.add(new Option(value));
    if (control !== document.activeElement) control.value = value;
    control.parentElement.classList.toggle("set", Boolean(value));
  }
  $("filters").hidden = false;
  $("clear").hidden = !filters.size;
  if (listedView !== String(filters)) {
    listedView = String(filters);
    await showCases(0);
  }
  while ($("list").children.length < place?.shown && !$("more").hidden) await showCases($("more").value);
  if (place) scrollTo(0, place.top);
  else if (filters.size) $("cases").scrollIntoView();
  else $(location.hash.slice(1))?.scrollIntoView();
}

function rememberPlace() {
  const isSettled = listedView === String(view()) && !$("list").ariaBusy;
  if (isSettled) history.replaceState({ shown: $("list").children.length, top: scrollY }, "");
}

async function showCases(from) {
  const request = ++latestRequest;
  $("shown").textContent = tr("Reading…");
  $("more").hidden = $("list").ariaBusy = true;
  const reply = await get(`${data().cases}&${view()}&from=${from}`);
  const page = reply?.ok ? await reply.json() : { html: "", status: (await reply?.text()) ?? "", next: null };
  if (request !== latestRequest) return;
  if (!from) $("list").replaceChildren();
  $("list").insertAdjacentHTML("beforeend", page.html);
  $("list").ariaBusy = null;
  $("shown").textContent = page.status;
  Object.assign($("more"), { hidden: page.next === null, value: page.next });
}

addEventListener("hashchange", showView);
addEventListener("scrollend", rememberPlace);
addEventListener("click", ({ target }) => {
  if (target.id === "more") showCases(target.value).then(rememberPlace);
  if (target.id === "clear") location.hash = "cases";
  if (target.matches(".pictures img")) target.classList.toggle("enlarged");
});
addEventListener("change", ({ target }) => {
  if (target.type === "checkbox") {
    const chosen = [...document.querySelectorAll(".runs :checked")].reverse().map((box) => ["id", box.value]);
    $("compare").href = `${$("compare").dataset.address}&${new URLSearchParams(chosen)}`;
    $("compare").hidden = chosen.length < 2;
    return;
  }
  const filters = view();
  filters.delete("case");
  if (target.value) filters.set(target.name, target.value);
  else filters.delete(target.name);
  location.hash = filters.size ? filters : "cases";
});
follow();
