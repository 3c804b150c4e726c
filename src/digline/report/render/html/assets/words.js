"use strict";
// The page's own words. page.py has put each template into the page's language, so only its slots are left to fill.
function tr(template, slots = {}) {
  return template.replace(/\{(\w+)\}/g, (_, slot) => localized(slots[slot]));
}

// A number as the page's language writes it. Text stays as it is.
function localized(value) {
  return value.toLocaleString(document.documentElement.lang, { useGrouping: true });
}

