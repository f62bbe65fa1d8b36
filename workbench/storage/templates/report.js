// Draws each figure of a report from the JSON inside it.
for (const figure of document.querySelectorAll("figure")) {
  const { data, layout } = JSON.parse(figure.querySelector("script").textContent);
  layout.font = { ...layout.font, color: getComputedStyle(figure).color };
  const config = {
    responsive: true,
    displaylogo: false,
    typesetMath: false,
    scrollZoom: false,
    modeBarButtons: [["toImage"]],
    toImageButtonOptions: { width: 960, height: 540, scale: 2, setBackground: "opaque" },
  };
  Plotly.newPlot(figure, data, layout, config);
}
