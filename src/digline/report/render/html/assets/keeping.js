// Where labels are kept. Each goes into the browser's storage first, under a key of its own, so that neither a closed
// tab nor a second one loses any. A file's labels stay there. The viewer's leave it once the server has them.
const [page, ...pieces] = [...document.querySelectorAll("script.data")].map((script) => JSON.parse(script.textContent));
const $ = (id) => document.getElementById(id);
const PREFIX = `digline ${page.storage} `;
const RETRY_MS = 3000;
const unsent = new Map();
let lastTime = 0;

const storage = (() => {
  try {
    localStorage.setItem("digline", "");
    return localStorage;
  } catch {
    return null;
  }
})();

function complain(text) {
  $("trouble").textContent = text;
  $("trouble").hidden = !text;
}

function remember(key, text) {
  try {
    storage.setItem(key, text);
  } catch {
    if (page.file) complain(tr("This browser keeps nothing for this page. Save the file before you close it."));
  }
}

function remembered() {
  const keys = Object.keys(storage ?? {}).filter((key) => key.startsWith(PREFIX));
  return keys.map((key) => JSON.parse(storage.getItem(key)));
}

// Keeps a label, and gives it with its time. Of two labels of one answer the later stands, whichever arrives first.
function keep(fields) {
  lastTime = Math.max(Date.now(), lastTime + 1);
  const label = { ...fields, time: lastTime / 1000 };
  remember(keyOf(label), JSON.stringify(label));
  if (page.server) send(label);
  else $("saved").textContent = storage ? tr("Kept in this browser") : "";
  return label;
}

function keyOf(label) {
  return PREFIX + JSON.stringify([label.assertion, label.answer, label.reviewer]);
}

async function send(label) {
  const [key, body] = [keyOf(label), JSON.stringify(label)];
  unsent.set(key, label);
  $("saved").textContent = tr("Saving…");
  try {
    await ask({ method: "POST", body, headers: { "Content-Type": "application/json" }, keepalive: true });
  } catch (error) {
    $("saved").textContent = tr("Not saved");
    const safety = storage ? tr("Your labels are kept in this browser until it can.") : tr("Keep this page open.");
    complain(`${tr("The viewer cannot save just now.")} ${safety} ${error.message}`);
    setTimeout(() => unsent.get(key) === label && send(label), RETRY_MS);
    return;
  }
  if (storage?.getItem(key) === body) storage.removeItem(key);
  if (unsent.get(key) === label) unsent.delete(key);
  if (unsent.size) return;
  $("saved").textContent = tr("Saved");
  complain("");
}

async function ask(options, query = "") {
  const reply = await fetch(page.server + query, options).catch(() => {
    throw new Error(tr("If it was stopped, start it again and open its new address."));
  });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

// One reviewer's labels, the latest last.
async function labelsOf(reviewer) {
  const local = remembered();
  const stored = page.server ? await ask({}, `&${new URLSearchParams({ reviewer })}`) : [];
  if (page.server) local.forEach(send);
  return [...stored, ...local].filter((label) => label.reviewer === reviewer).sort((a, b) => a.time - b.time);
}

function download(reviewer, labels) {
  const text = JSON.stringify({ ...page.file, labels }, null, 1);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  link.download = `labels-${reviewer.replace(/[^\p{L}\p{N}]+/gu, "-")}.json`;
  link.click();
  $("saved").textContent = tr("Saved as {file}", { file: link.download });
}
