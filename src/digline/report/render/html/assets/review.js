// The review screen: one card at a time, in a queue's own order. keeping.js saves what is decided here.
const queues = [];
for (const piece of pieces) {
  if (piece.subject) queues.at(-1).cards.push(piece);
  else queues.push({ ...piece, cards: [] });
}
const NOTE_PAUSE_MS = 400;
const labels = new Map();
let [reviewer, queue, place, steps, noteTimer] = ["", queues[0], 0, [], null];

const idOf = (subject) => `${subject.answer} ${subject.assertion}`;
const labelOf = (card) => labels.get(idOf(card.subject)) ?? { mark: "", note: "" };
const countOf = (own, ...marks) => own.cards.filter((card) => marks.includes(labelOf(card).mark)).length;

// No card past the first open one is shown, so that what is labelled stays a random sample.
function firstOpen() {
  const found = queue.cards.findIndex((card) => !labelOf(card).mark);
  return found < 0 ? queue.cards.length : found;
}

function change(card, fields) {
  const label = keep({ ...card.subject, ...labelOf(card), reviewer, ...fields });
  labels.set(idOf(label), label);
}

function saveNote() {
  if (noteTimer === null) return;
  clearTimeout(noteTimer);
  noteTimer = null;
  change(queue.cards[place], { note: $("note").value });
}

function decide(mark) {
  const card = queue.cards[place];
  if (!card) return;
  saveNote();
  steps.push([place, labelOf(card).mark]);
  change(card, { mark });
  show(firstOpen());
}

// After the page was opened again there are no steps to take back, so it goes back through the queue.
function undo() {
  const [at, mark] = steps.pop() ?? [firstOpen() - 1, ""];
  if (at < 0) return;
  saveNote();
  change(queue.cards[at], { mark });
  show(at);
}

function show(wanted) {
  saveNote();
  place = Math.max(0, Math.min(wanted, firstOpen()));
  const card = queue.cards[place];
  $("work").hidden = !card;
  $("done").hidden = Boolean(card);
  showProgress();
  if (card) showCard(card);
  else showEnd();
  scrollTo(0, 0);
}

function showCard(card) {
  // Both were escaped where the page was written, and the page's policy runs no script but this one.
  $("card").innerHTML = card.html;
  $("criterion").innerHTML = card.criterion;
  $("note").value = labelOf(card).note ?? "";
  for (const mark of ["pass", "fail", "skip"]) $(mark).ariaPressed = labelOf(card).mark === mark;
  $("previous").disabled = place === 0;
  $("next").disabled = place >= firstOpen();
  $("undo").disabled = !steps.length && !firstOpen();
  $("card").focus({ preventScroll: true });
  $("card").animate({ opacity: [0.3, 1] }, 150); // Two answers in a row can look alike.
}

function showProgress() {
  const total = queue.cards.length;
  $("place").textContent = place < total ? tr("{part} of {whole}", { part: place + 1, whole: total }) : tr("Done");
  $("count").textContent = place < total ? tr("{n} to go", { n: countOf(queue, "") }) : "";
  $("strip").replaceChildren(...queue.cards.map((card, at) => {
    const className = `${labelOf(card).mark} ${at === place ? "here" : ""}`;
    return Object.assign(document.createElement("i"), { className, onclick: () => show(at) });
  }));
}

function showEnd() {
  const counts = [[$("pass-word").textContent, "pass"], [$("fail-word").textContent, "fail"], [tr("Skipped"), "skip"]];
  const tally = counts.map(([word, mark]) => `${word}: ${countOf(queue, mark)}.`).join(" ");
  $("summary").textContent = `${tr("Thank you, {name}.", { name: reviewer })} ${tally}`;
  const open = queues.find((other) => countOf(other, ""));
  $("onward").hidden = !open;
  $("onward").textContent = tr("Next: {title}", { title: open?.queue ?? "" });
  $("onward").onclick = () => openQueue(open);
}

function openQueue(chosen) {
  saveNote();
  [queue, steps] = [chosen, []];
  $("queues").selectedIndex = queues.indexOf(queue);
  show(firstOpen());
}

async function readLabels() {
  for (const label of await labelsOf(reviewer)) labels.set(idOf(label), label);
}

async function begin(name) {
  reviewer = name.trim();
  labels.clear();
  try {
    await readLabels();
  } catch (error) {
    return complain(`${tr("Your labels cannot be read.")} ${error.message}`);
  }
  remember("digline reviewer", reviewer);
  $("who").textContent = reviewer;
  showWelcome(false);
  openQueue(queues.find((own) => countOf(own, "")) ?? queues[0]);
}

function showWelcome(isShown) {
  saveNote();
  $("welcome").hidden = !isShown;
  $("screen").hidden = $("who").hidden = isShown;
  $("queues").hidden = isShown || queues.length < 2;
  $("download").hidden = isShown || !page.file;
  if (isShown) $("name").select();
}

// Another tab may have added labels since this one was opened.
async function saveFile() {
  saveNote();
  for (const label of await labelsOf(reviewer)) {
    if (label.time > (labels.get(idOf(label))?.time ?? 0)) labels.set(idOf(label), label);
  }
  download(reviewer, [...labels.values()]);
}

const actions = {
  pass: () => decide("pass"),
  fail: () => decide("fail"),
  skip: () => decide("skip"),
  undo,
  previous: () => show(place - 1),
  next: () => show(place + 1),
  return: () => show(place - 1),
  who: () => showWelcome(true),
  download: saveFile,
  finish: saveFile,
};
const keys = {
  p: actions.pass, f: actions.fail, s: actions.skip, u: undo, n: () => $("note").focus(),
  arrowleft: actions.previous, arrowright: actions.next,
};
for (const [id, action] of Object.entries(actions)) $(id).onclick = action;

addEventListener("keydown", (event) => {
  if ($("screen").hidden || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const endsNote = event.key === "Escape" || (event.key === "Enter" && !event.shiftKey);
  const leaveNote = () => $("card").focus({ preventScroll: true });
  // On a keyboard without Latin letters, the key in the letter's place stands for it.
  const key = /^[ -~]+$/.test(event.key) ? event.key : event.code.replace("Key", "");
  const action = event.target === $("note") ? endsNote && leaveNote : keys[key.toLowerCase()];
  if (!action || event.target === $("queues")) return;
  event.preventDefault();
  if (!event.repeat) action(); // A key that is held down labels one answer.
});
$("note").oninput = () => {
  clearTimeout(noteTimer);
  noteTimer = setTimeout(saveNote, NOTE_PAUSE_MS);
};
$("note").onblur = saveNote;
addEventListener("pagehide", saveNote);
addEventListener("visibilitychange", saveNote);
$("queues").onchange = () => openQueue(queues[$("queues").selectedIndex]);
$("welcome").onsubmit = (event) => {
  event.preventDefault();
  begin($("name").value);
};

$("title").textContent = page.title;
$("notice").textContent = page.notice;
for (const [id, text] of Object.entries(page.words ?? {})) $(id).textContent = text;
$("queues").append(...queues.map((own) => new Option(own.queue)));
$("send").hidden = $("finish").hidden = !page.file;
for (const [id, href] of Object.entries({ back: page.back, further: page.more, results: page.results })) {
  if (href) Object.assign($(id), { href, hidden: false });
}
$("name").value = storage?.getItem("digline reviewer") ?? "";
if ($("name").value) begin($("name").value);
else showWelcome(true);
