// Appended by panels/gadget.py to a script that defines `render`.

// anywidget gives a script 2 s to load. If the page was busy for longer, the widget still draws, but its
// model rejects every later message. Such a model is handed back to the handler of plain widgets.
async function reconnect(model) {
  const full = await model.widget_manager.get_model(model.get("_id"));
  try {
    await full._handle_comm_msg({ content: { data: {} } });
  } catch {
    const plain = Object.getPrototypeOf(Object.getPrototypeOf(full));
    full.comm?.on_msg(plain._handle_comm_msg.bind(full));
    model.send({ kind: "resend" });
  }
}

export default {
  async render(context) {
    await reconnect(context.model);
    return render(context);
  },
};
