// Printing opens all that is listed, and lists the problems that match. Afterwards the page is as it was.
const MOST_PRINTED = 1000;
const PRINTED_ONCE_FROM = 1500;
let restoreAfterPrinting;

// A long document that many cases share is printed with the first of them.
function noteRepeatedSources() {
  const firstCase = new Map();
  const notes = [];
  [...list.children].forEach((element, place) => {
    for (const { lastChild: body } of element.querySelectorAll(".source")) {
      const text = body.textContent;
      if (text.length < PRINTED_ONCE_FROM) continue;
      if (firstCase.has(text)) {
        notes.push(make("p", { className: "muted printed-above" }, tr("Printed in full above, in {id}.", { id: firstCase.get(text) })));
        body.before(notes.at(-1));
      } else firstCase.set(text, listed[place].id);
    }
  });
  return notes;
}

function beforePrinting() {
  if (restoreAfterPrinting) return;
  const count = list.children.length;
  // Whoever filters the list wants what matches, passing or not.
  const wanted = matching.length < cases.length ? listed.length : listed.findLastIndex((entry) => entry.problem) + 1;
  showUpTo(Math.min(wanted, MOST_PRINTED));
  const closed = [...document.querySelectorAll("details")].filter(({ open }) => !open);
  for (const element of closed) element.open = true;
  const notes = noteRepeatedSources();
  restoreAfterPrinting = () => {
    for (const element of closed) element.open = false;
    for (const note of notes) note.remove();
    while (list.children.length > count) list.lastChild.remove();
    showUpTo(count);
    restoreAfterPrinting = undefined;
  };
}

if (cases.length) {
  addEventListener("beforeprint", beforePrinting);
  addEventListener("afterprint", () => restoreAfterPrinting?.());
}
