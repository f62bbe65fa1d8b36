// The browser's half of Download in panels/export.py.

const KEEP = 60000; // milliseconds for which the browser may still read a file that it is saving

function initialize({ model }) {
  model.on("msg:custom", ({ name }, buffers) => {
    const href = URL.createObjectURL(new Blob(buffers, { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEEP);
  });
}

export default { initialize, render: ({ el }) => el.classList.add("wb-hidden") };
