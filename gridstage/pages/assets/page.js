const config = {
  responsive: true,
  displaylogo: false,
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d"]],
};

async function show(panel) {
  const plot = panel.querySelector(".plot");
  const choice = panel.querySelector("select");
  const figures = JSON.parse(panel.querySelector("script").textContent);
  const draw = () => {
    const { data, layout } = figures[choice?.selectedIndex ?? 0];
    plot.style.minHeight = plot.style.height = `${layout.height}px`;
    return Plotly.newPlot(plot, data, layout, config);
  };
  choice?.addEventListener("change", draw);
  panel.querySelector("button").addEventListener("click", () => {
    const words = `${panel.querySelector("h3").textContent} ${choice?.value ?? ""}`.toLowerCase().match(/[\p{L}\p{N}]+/gu);
    const size = { width: plot.clientWidth, height: plot.clientHeight };
    Plotly.downloadImage(plot, { format: "svg", filename: words.join("-"), ...size });
  });
  await draw();
}

(async () => {
  for (const plot of document.querySelectorAll(".plot")) {
    await show(plot.parentElement);
    await new Promise((resume) => setTimeout(resume)); // lets the page paint and scroll meanwhile
  }
  document.body.dataset.drawn = "all";
})();
