// Search, over the text of users and models only. It ignores case, accents, and Arabic and Hebrew vowels.
// The viewer's served/search.py finds the same, so change the two together.
const ASCII = /^[\x00-\x7f]*$/;
// Other scripts' marks, such as the vowels of Devanagari, make a different word, and so they stay.
const IGNORED = /[\u00ad\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed\u200b-\u200f]/g;
const ALIKE = { ß: "ss", ø: "o", æ: "ae", œ: "oe", ł: "l", đ: "d", ı: "i", ς: "σ", ٱ: "ا", ى: "ي", "’": "'", "‘": "'" };
const HAS_ALIKE = new RegExp(`[${Object.keys(ALIKE).join("")}]`, "g");
// A voiced kana is split into a letter and a mark, and is another letter than the one without it.
const NOT_VOICED = "(?![\u3099\u309a])";
const MOST_HIGHLIGHTS = 100;
let searchIndex;

function plain(text) {
  if (ASCII.test(text)) return text.toLowerCase();
  return text.normalize("NFKD").toLowerCase().replace(IGNORED, "").replace(HAS_ALIKE, (letter) => ALIKE[letter]);
}

// A pattern for each word and each "phrase". A phrase's closing quote may be still to come.
function termsOf(query) {
  const terms = [...query.matchAll(/["“”„«]([^"“”»]*)["“”»]?|[^\s"“”„«]+/g)].map((match) => match[1] ?? match[0]);
  return terms
    .map((term) => plain(term).trim())
    .filter(Boolean)
    .map((term) => new RegExp(term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+") + NOT_VOICED));
}

// Each distinct text once, and for each case its texts' numbers with the target that each belongs to.
function buildSearchIndex() {
  const numbers = new Map();
  const searchable = [];
  function collect([number, ...children], outerTarget, found) {
    const { dir, "data-target": target = outerTarget } = tags[number];
    for (const child of children) {
      if (Array.isArray(child)) collect(child, target, found);
      else if (dir) {
        if (!numbers.has(child)) numbers.set(child, searchable.push(plain(textOf(child))) - 1);
        found.push({ text: numbers.get(child), target });
      }
    }
    return found;
  }
  return { searchable, ofCase: new Map(cases.map((entry) => [entry, collect(entry.node, undefined, [])])) };
}

// Gives a test of whether a case holds every term, in what is shown of it for some targets.
function searcher(terms) {
  if (!terms.length) return () => true;
  searchIndex ??= buildSearchIndex();
  const hits = terms.map((term) => searchIndex.searchable.map((text) => term.test(text)));
  return (entry, targets) => {
    const own = searchIndex.ofCase.get(entry);
    return hits.every((hit) => own.some(({ text, target }) => hit[text] && isInView(target, targets)));
  };
}

// For each position in `plain(text)`, and for its end, the position in `text`.
function origins(text) {
  const found = [];
  let position = 0;
  for (const letter of text) {
    for (let count = plain(letter).length; count > 0; count--) found.push(position);
    position += letter.length;
  }
  found.push(position);
  return found;
}

function matchesIn(text, terms) {
  const searched = plain(text);
  const matches = terms.flatMap((term) => [...searched.matchAll(new RegExp(term, "g"))].slice(0, MOST_HIGHLIGHTS));
  const ranges = matches.map((match) => [match.index, match.index + match[0].length]);
  if (!ranges.length || ASCII.test(text)) return ranges;
  const positions = origins(text);
  return ranges.map((range) => range.map((position) => positions[position]));
}

// The text as strings and `mark` elements.
function highlighted(text, terms) {
  if (!terms.length) return [text];
  const pieces = [];
  let done = 0;
  for (const [start, end] of matchesIn(text, terms).sort((one, other) => one[0] - other[0])) {
    if (end <= done) continue;
    const from = Math.max(start, done);
    pieces.push(text.slice(done, from), make("mark", {}, text.slice(from, end)));
    done = end;
  }
  return [...pieces, text.slice(done)];
}
