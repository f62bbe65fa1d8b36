// The browser's half of panels/slider.py.

function render({ model, el }) {
  const add = (tag, properties) => el.appendChild(Object.assign(document.createElement(tag), properties));
  const label = add("span", { className: "widget-label" });
  const track = add("input", { type: "range" });
  const readout = add("input", { className: "wb-readout", inputMode: "decimal", title: "Type a value" });
  const along = (value) => (model.get("log") ? Math.log10(value) : value);
  const percent = () => model.get("readout") === "percent";

  function format(value) {
    if (model.get("whole")) return value.toLocaleString("en-US");
    const shown = Number((percent() ? 100 * value : value).toPrecision(4));
    return (shown && Math.abs(shown) < 1e-4 ? shown.toExponential() : shown) + (percent() ? "%" : "");
  }

  function draw() {
    const [value, min, max] = ["value", "min", "max"].map((name) => along(model.get(name)));
    Object.assign(track, { min, max, step: model.get("step") }, { value });
    track.style.setProperty("--wb-share", (value - min) / (max - min || 1));
    track.ariaValueText = format(model.get("value"));
    if (document.activeElement !== readout) readout.value = track.ariaValueText;
    track.disabled = readout.disabled = model.get("disabled");
  }

  function describe() {
    label.innerHTML = model.get("description");
    track.ariaLabel = readout.ariaLabel = label.firstChild?.textContent;
  }

  function set(value) {
    if (Number.isFinite(value)) {
      const inside = Math.min(Math.max(value, model.get("min")), model.get("max"));
      model.set("value", model.get("whole") ? Math.round(inside) : inside);
      model.save_changes();
    }
    readout.value = format(model.get("value"));
  }

  track.oninput = () => set(model.get("log") ? Number((10 ** track.value).toPrecision(2)) : Number(track.value));
  readout.onchange = () => {
    const typed = parseFloat(readout.value.replace(/,/g, model.get("whole") ? "" : "."));
    set(percent() ? Number((typed / 100).toPrecision(12)) : typed);
  };
  readout.onfocus = () => readout.select();
  readout.onblur = draw;
  model.on("change:value change:min change:max change:step change:disabled", draw);
  model.on("change:description", describe);
  describe();
  draw();
}
