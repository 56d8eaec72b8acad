const config = {
  responsive: true,
  displaylogo: false,
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d"]],
};
const PIXELS_IN_A_MM = 96 / 25.4;
const PRINTED_FONT = (8 * 96) / 72; // 8 points

// Breaks a label into lines. An escaped character, such as &amp;, stays whole.
function wrapped(label, longest) {
  const lines = [[]];
  for (const word of label.split(" ")) {
    const signs = word.match(/&\w+;|./gu) ?? [];
    if (lines.at(-1).length && lines.at(-1).length + 1 + signs.length > longest) lines.push([]);
    else if (lines.at(-1).length) lines.at(-1).push(" ");
    for (const sign of signs) (lines.at(-1).length < longest ? lines.at(-1) : (lines[lines.length] = [])).push(sign);
  }
  return lines.map((line) => line.join(""));
}

// The names of rows get at most two fifths of the width. Longer ones wrap, and the figure grows to hold them.
function fitted(layout, width) {
  const labels = layout.yaxis.ticktext?.map((label) => wrapped(label, Math.floor((0.4 * width) / (0.58 * layout.font.size))));
  const lines = Math.max(1, ...(labels ?? []).map((label) => label.length));
  if (lines === 1) return layout;
  const height = Math.max(layout.height, 130 + labels.length * (lines * 1.3 * layout.font.size + 6));
  return { ...layout, height, yaxis: { ...layout.yaxis, ticktext: labels.map((label) => label.join("<br>")) } };
}

// An SVG that is so many millimetres wide, with text of 8 points, shows what is in view on the page.
async function printed(plot, source, millimetres) {
  const width = Math.round(millimetres * PIXELS_IN_A_MM);
  const data = structuredClone(plot.data).map((trace) => ({ ...trace, textfont: { ...trace.textfont, size: PRINTED_FONT } }));
  const axes = Object.fromEntries(
    ["xaxis", "yaxis"].map((name) => {
      const { range, autorange, type } = plot.layout[name];
      const title = source[name].title && { ...source[name].title, font: { size: PRINTED_FONT } };
      return [name, { ...source[name], type, title, ...(autorange ? {} : { range }) }];
    }),
  );
  const font = { ...source.font, family: "Helvetica, Arial, sans-serif", size: PRINTED_FONT };
  const names = data.filter((trace) => source.showlegend && trace.showlegend !== false).map((trace) => trace.name);
  const legendRows = Math.ceil(names.length / Math.max(1, Math.floor(width / (50 + 6 * Math.max(0, ...names.map((name) => name.length))))));
  const keepsHeight = source.yaxis.ticktext || source.yaxis.visible === false;
  const height = (keepsHeight ? source.height : Math.min(0.62 * width, 300)) + 19 * legendRows;
  const margin = { l: 4, r: 10, t: 8, b: 4 };
  const layout = fitted({ ...structuredClone(source), ...structuredClone(axes), font, height, margin }, width);
  const address = await Plotly.toImage({ data, layout }, { format: "svg", width, height: layout.height });
  const picture = new DOMParser().parseFromString(decodeURIComponent(address.slice(address.indexOf(",") + 1)), "image/svg+xml");
  picture.documentElement.setAttribute("width", `${millimetres}mm`);
  picture.documentElement.setAttribute("height", `${(layout.height / PIXELS_IN_A_MM).toFixed(1)}mm`);
  return new Blob([new XMLSerializer().serializeToString(picture)], { type: "image/svg+xml" });
}

// In the GUI the page around the report tells the story. A file by itself can only say how to get it.
function explain(job) {
  if (window.parent !== window) return window.parent.postMessage({ job }, "*");
  const quoted = /^[\w./][\w./-]*$/.test(job) ? job : `-- '${job.replaceAll("'", "'\\''")}'`;
  document.querySelector("dialog code").textContent = `gridstage explain DIR ${quoted}`;
  document.querySelector("dialog").showModal();
}

async function show(panel) {
  const plot = panel.querySelector(".plot");
  const choice = panel.querySelector("select");
  const figures = JSON.parse(panel.querySelector("script").textContent);
  const current = () => figures[choice?.selectedIndex ?? 0];
  let width;
  const draw = async () => {
    const { data, layout } = structuredClone(current());
    for (const box of panel.querySelectorAll("[data-axis]:checked")) layout[box.dataset.axis].type = "log";
    const shown = fitted(layout, (width = plot.clientWidth));
    plot.style.minHeight = plot.style.height = `${shown.height}px`;
    await Plotly.newPlot(plot, data, shown, config);
    plot.on("plotly_click", ({ points: [point] }) => point.data.meta === "jobs" && explain(point.customdata));
  };
  panel.querySelector("header").addEventListener("change", draw);
  for (const button of panel.querySelectorAll("[data-width]")) {
    button.addEventListener("click", async () => {
      button.closest("details").open = false;
      const words = `${panel.querySelector("h3").textContent} ${choice?.value ?? ""}`.toLowerCase().match(/[\p{L}\p{N}]+/gu);
      const [filename, millimetres] = [words.join("-"), Number(button.dataset.width)];
      if (!millimetres) return Plotly.downloadImage(plot, { format: "svg", filename, width, height: plot.clientHeight });
      const href = URL.createObjectURL(await printed(plot, current().layout, millimetres));
      Object.assign(document.createElement("a"), { href, download: `${filename}-${millimetres}mm.svg` }).click();
    });
  }
  await draw();
  new ResizeObserver(() => {
    if (current().layout.yaxis.ticktext && Math.abs(plot.clientWidth - width) > 40) requestAnimationFrame(draw);
  }).observe(plot);
}

for (const button of document.querySelectorAll("button.job")) button.addEventListener("click", () => explain(button.textContent));

(async () => {
  for (const plot of document.querySelectorAll(".plot")) {
    await show(plot.parentElement);
    await new Promise((resume) => setTimeout(resume)); // lets the page paint and scroll meanwhile
  }
  document.body.dataset.drawn = "all";
})();
