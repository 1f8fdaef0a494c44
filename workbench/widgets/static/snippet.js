function render({ model, el }) {
  el.classList.add("wb-snippet");
  const [status, code] = ["div", "pre"].map((tag) => el.appendChild(document.createElement(tag)));
  status.className = "wb-quiet";
  code.className = "wb-text";

  async function copy(message) {
    try {
      await navigator.clipboard.writeText(message.copy);
      status.textContent = "Copied. Paste it into a cell.";
    } catch {
      // Browsers keep the clipboard from pages without https, and from a click that is long past.
      status.textContent = "Click the code to select it, and copy it.";
    }
  }

  function draw() {
    status.textContent = "";
    code.textContent = model.get("text");
  }

  model.on("change:text", draw);
  model.on("msg:custom", copy);
  draw();
}

export default revived({ render });
