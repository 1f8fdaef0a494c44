function render({ model, el }) {
  const label = el.appendChild(document.createElement("label"));
  label.className = "wb-secret";
  const title = label.appendChild(document.createElement("span"));
  title.className = "wb-label";
  const name = () => (title.textContent = model.get("description"));
  model.on("change:description", name);
  name();
  const input = label.appendChild(document.createElement("input"));
  input.type = model.get("masked") ? "password" : "text";
  input.autocomplete = "off";
  input.placeholder = model.get("placeholder");
  input.oninput = () => model.send({ typed: input.value });
  model.on("msg:custom", ({ clear, restore }) => (input.value = clear ? "" : input.value || restore));
  model.send({ shown: true });
}

export default revived({ render });
