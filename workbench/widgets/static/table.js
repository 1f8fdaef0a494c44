function add(parent, tag, text = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  return child;
}

function render({ model, el }) {
  el.classList.add("wb-table");
  const table = add(el, "table");
  const more = add(el, "button");
  more.onclick = () => model.send({ more: true });
  const pager = add(el, "div");
  pager.className = "wb-pager";
  const back = add(pager, "button", "‹ Previous");
  const number = Object.assign(add(pager, "input"), { type: "number", min: 1, ariaLabel: "Page" });
  const total = add(pager, "span");
  const next = add(pager, "button", "Next ›");
  back.onclick = () => model.send({ page: model.get("page") - 1 });
  next.onclick = () => model.send({ page: model.get("page") + 1 });
  number.onchange = () => model.send({ page: Math.round(number.value) - 1 });

  function paginate() {
    const [page, pages] = [model.get("page"), model.get("pages")];
    pager.hidden = pages < 2;
    number.value = page + 1;
    total.textContent = `of ${pages.toLocaleString("en")} pages`;
    [back.disabled, next.disabled] = [page === 0, page + 1 >= pages];
  }

  function choose(key) {
    model.set("selected", key);
    model.save_changes();
  }

  function mark() {
    for (const line of table.querySelectorAll("tbody tr")) {
      line.setAttribute("aria-selected", line.dataset.key === String(model.get("selected")));
    }
  }

  function reveal() {
    // Scroll only the table: scrollIntoView would move the notebook too.
    const line = table.querySelector("[aria-selected=true]");
    if (!line) return;
    const [box, own] = [el.getBoundingClientRect(), line.getBoundingClientRect()];
    const top = box.top + table.tHead.offsetHeight;
    el.scrollTop += Math.min(0, own.top - top) + Math.max(0, own.bottom - box.bottom);
  }

  function draw() {
    const top = el.scrollTop;
    table.replaceChildren();
    const head = add(add(table, "thead"), "tr");
    for (const title of model.get("header")) add(head, "th", title);
    const body = add(table, "tbody");
    for (const { key, tone, cells } of model.get("rows")) {
      const line = add(body, "tr");
      line.dataset.key = key;
      line.tabIndex = 0;
      line.onclick = () => choose(key);
      line.onkeydown = (event) => event.key === "Enter" && choose(key);
      const drawn = cells.map((cell) => add(add(line, "td"), "div", cell));
      if (Array.isArray(tone)) tone.forEach((each, at) => each && drawn[at].parentNode.classList.add(`wb-${each}`));
      else if (tone) drawn.at(-1).className = `wb-pill wb-${tone}`;
    }
    el.scrollTop = top;
    more.textContent = model.get("footer");
    more.hidden = !model.get("footer");
    mark();
  }

  for (const name of ["header", "rows", "footer"]) model.on(`change:${name}`, draw);
  for (const name of ["page", "pages"]) model.on(`change:${name}`, paginate);
  model.on("change:page", () => (el.scrollTop = 0));
  model.on("change:selected", mark);
  model.on("change:selected", reveal);
  draw();
  paginate();
}

export default revived({ render });
