// The browser's half of `Root` in panels/panel.py.

const render = ({ model }) => void model.send({ kind: "shown" });
