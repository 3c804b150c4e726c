// Which cases a view shows. A view is the address's fragment as an object, with the names of the menus.
const ABSENT = -1;
const hasDrops = cases.some((entry) => entry.parts.some((part) => part.drops));

function readView() {
  const known = ["q", "sort", "case", ...menus.map((menu) => menu.name)];
  const given = [...new URLSearchParams(location.hash.slice(1))];
  return Object.fromEntries(given.filter(([name, value]) => value && known.includes(name)));
}

function addressOf(view) {
  return `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`;
}

function optionOf(menu, value) {
  return menu.options.find(([own]) => own === value) ?? [value, value, null];
}

// The targets that a view is limited to, or null.
function targetsIn(view) {
  const pair = /^(\d+)-(\d+)$/.exec(view.pair ?? "");
  if (pair) return [pair[1], pair[2], view.target].filter(Boolean).map(Number);
  return view.target ? [Number(view.target)] : null;
}

// Gives a function from a case to those of its targets' parts that meet every menu of the view, all at once.
function matcher(view, holdsTerms) {
  const chosen = menus.filter((menu) => view[menu.name]);
  const facets = chosen.map((menu) => optionOf(menu, view[menu.name])[2] ?? ABSENT);
  const targets = targetsIn(view);
  return (entry) => {
    const meets = (part) => facets.every((facet) => part.facets.includes(facet) || entry.facets.includes(facet));
    const parts = entry.parts.filter((part) => isInView(part.target, targets) && meets(part));
    return parts.length && holdsTerms(entry, targets) ? parts : [];
  };
}

function largestDrop(parts, check) {
  const drops = parts.flatMap((part) => part.drops ?? []).filter(([name]) => !check || name === check);
  return Math.max(0, ...drops.map(([, drop]) => drop));
}

function casesIn(view, holdsTerms) {
  const partsOf = matcher(view, holdsTerms);
  const found = cases.filter((entry) => partsOf(entry).length);
  if (view.sort !== "drop") return found;
  const drops = new Map(found.map((entry) => [entry, largestDrop(partsOf(entry), view.check)]));
  return found.sort((one, other) => drops.get(other) - drops.get(one));
}

// For each of a menu's facets, how many cases choosing it would leave, with the view's other filters as they are.
function countsFor(menu, view, holdsTerms) {
  const counts = new Map();
  const options = menu.options.filter(([, , facet]) => facet !== null);
  if (menu.name === "target" || menu.name === "pair") {
    // These change which targets the other filters look at, so each is tried.
    for (const [value, , facet] of options) {
      const partsOf = matcher({ ...view, [menu.name]: value }, holdsTerms);
      counts.set(facet, cases.filter((entry) => partsOf(entry).length).length);
    }
    return counts;
  }
  const partsOf = matcher({ ...view, [menu.name]: "" }, holdsTerms);
  for (const entry of options.length ? cases : []) {
    const parts = partsOf(entry);
    if (!parts.length) continue;
    for (const facet of new Set([...entry.facets, ...parts.flatMap((part) => part.facets)])) {
      counts.set(facet, (counts.get(facet) ?? 0) + 1);
    }
  }
  return counts;
}

function addMenus(before) {
  for (const { name, title } of menus) {
    const id = `filter-${name}`;
    before.before(make("div", {}, make("label", { htmlFor: id }, title), make("select", { id, name })));
  }
}

function updateMenu(menu, view, holdsTerms) {
  const select = document.getElementById(`filter-${menu.name}`);
  const chosen = view[menu.name] ?? "";
  const options = menu.options.filter(([, , facet]) => facet !== null);
  select.parentElement.hidden = !chosen && (menu.linked || !options.length);
  if (select.parentElement.hidden) return;
  if (chosen && !options.some(([value]) => value === chosen)) options.push(optionOf(menu, chosen));
  const counts = countsFor(menu, view, holdsTerms);
  select.replaceChildren(new Option(tr("All"), ""));
  for (const [value, label, facet] of options) {
    select.append(new Option(`${label} (${localized(counts.get(facet) ?? 0)})`, value));
  }
  select.value = chosen;
}

// The view in words, since a printout has no menus.
function described(view) {
  const named = menus.filter((menu) => view[menu.name]).map((menu) => [menu.title, optionOf(menu, view[menu.name])[1]]);
  if (view.q) named.push([tr("Search"), view.q]);
  const filters = named.map(([title, value]) => tr("{title}: {value}", { title, value })).join("; ");
  const order = view.sort === "drop" && tr("The largest drops come first.");
  return [filters && tr("Filtered by {filters}.", { filters }), order].filter(Boolean).join(" ");
}
