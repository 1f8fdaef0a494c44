const MIME = "application/vnd.plotly.v1+json";

// plotly.js is 5 MB, so it must be no part of a widget's state, which notebooks save.
// JupyterLab has a copy, which it loads to draw an empty figure. Other hosts get the kernel's, in a message.
async function load(model) {
  const renderers = model.widget_manager?.rendermime;
  if (renderers?.mimeTypes.includes(MIME)) {
    await renderers.createRenderer(MIME).renderModel({ data: { [MIME]: { data: [], layout: {} } } });
  } else {
    const [script] = await new Promise((resolve) => {
      model.on("msg:custom", (_, buffers) => resolve(buffers));
      model.send({ script: true });
    });
    await import(URL.createObjectURL(new Blob([script], { type: "text/javascript" })));
  }
  return window.Plotly;
}

function render({ model, el }) {
  el.classList.add("wb-plot");
  const graph = el.appendChild(document.createElement("div"));
  graph.setAttribute("role", "figure");
  let listening = false;

  async function draw() {
    el.hidden = !model.get("shown").data;
    if (el.hidden || !el.clientWidth) return;
    const Plotly = window.Plotly ?? (await load(model));
    const { data, layout, config, about, widths } = structuredClone(model.get("shown"));
    if (!data) return;
    graph.setAttribute("aria-label", about);
    layout.width = Math.min(Math.max(el.clientWidth, widths[0]), widths[1]);
    await Plotly.react(graph, data, layout, config);
    if (listening) return;
    listening = true;
    graph.on("plotly_click", ({ points }) => model.send({ clicked: points[0].customdata }));
  }

  // One drawing at a time, and one more for all the changes that came meanwhile.
  let queue = Promise.resolve();
  let waiting = false;
  function redraw() {
    if (waiting) return;
    waiting = true;
    queue = queue.then(() => ((waiting = false), draw())).catch(reportError);
  }

  let width = 0;
  const observer = new ResizeObserver(() => width !== el.clientWidth && ((width = el.clientWidth), redraw()));
  observer.observe(el);
  model.on("change:shown", redraw);
  redraw();
  return () => {
    observer.disconnect();
    window.Plotly?.purge(graph);
  };
}

export default revived({ render });
