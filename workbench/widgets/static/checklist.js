function render({ model, el }) {
  el.classList.add("wb-checklist");
  const title = el.appendChild(document.createElement("div"));
  title.className = "wb-label";
  title.textContent = model.get("title");
  const list = el.appendChild(document.createElement("div"));
  list.setAttribute("role", "group");
  list.setAttribute("aria-label", model.get("title"));

  function draw() {
    list.replaceChildren();
    for (const [name, text] of model.get("options")) {
      const line = list.appendChild(document.createElement("label"));
      const box = line.appendChild(document.createElement("input"));
      Object.assign(box, { type: "checkbox", value: name, onchange: save });
      line.appendChild(document.createElement("span")).textContent = line.title = text;
    }
    mark();
  }

  function mark() {
    for (const box of list.querySelectorAll("input")) box.checked = model.get("value").includes(box.value);
  }

  function save() {
    model.set("value", [...list.querySelectorAll("input:checked")].map((box) => box.value));
    model.save_changes();
  }

  model.on("change:options", draw);
  model.on("change:value", mark);
  draw();
}

export default revived({ render });
