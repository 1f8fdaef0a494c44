// anywidget gives a control's script two seconds to load. If that takes longer, as on a busy machine, it still
// draws the control, but drops every message from the kernel for good. So hand them to ipywidgets' own handler.
async function revive(proxy) {
  const model = await proxy.widget_manager.get_model(proxy.get("_control_id"));
  const blank = { content: { data: {} } };
  model._handle_comm_msg(blank).catch(() => {
    const base = Object.getPrototypeOf(Object.getPrototypeOf(model));
    model.comm?.on_msg(base._handle_comm_msg.bind(model));
    model.comm?.send({ method: "request_state" }, {}); // for the changes that were dropped
  });
}

function revived(control) {
  async function initialize(context) {
    await revive(context.model).catch(console.warn);
    return control.initialize?.(context);
  }
  return { ...control, initialize };
}

