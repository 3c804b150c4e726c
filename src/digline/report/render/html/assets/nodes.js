// The page's data, and the elements that are built from it. nodes.py and case_list.py describe the data.
const batches = [...document.querySelectorAll("script.data")].map((script) => {
  script.remove();
  return JSON.parse(script.textContent);
});
const { tags, menus, firstPage } = batches.pop();
const cases = batches.flatMap((batch) => batch.cases);
const texts = batches.flatMap((batch) => batch.texts);

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function textOf(child) {
  return typeof child === "number" ? texts[child] : child;
}

// `targets` are those in view, or null for all. What is not about one target is always in view.
function isInView(target, targets) {
  return target === undefined || targets === null || targets.includes(Number(target));
}

function build([number, ...children], targets, terms) {
  const { tag, ...attributes } = tags[number];
  if (!isInView(attributes["data-target"], targets)) return "";
  if (tag === "img") return make("img", { src: textOf(children[0]), alt: tr("A picture in this case") });
  const element = make(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children) {
    if (Array.isArray(child)) element.append(build(child, targets, terms));
    else element.append(...highlighted(textOf(child), attributes.dir ? terms : []));
  }
  return element;
}
