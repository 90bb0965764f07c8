// Draws each element that has a data-chart as a line, and keeps it fitted to the window and the colour scheme.
// An element with a data-slider names a range input, whose place the chart marks and whose text it reads out.
for (const element of document.querySelectorAll("[data-chart]")) {
  const { x, y, xLabel, yLabel, yRange, texts } = JSON.parse(element.dataset.chart);
  const slider = document.getElementById(element.dataset.slider);
  const colour = (name) => () => getComputedStyle(element).getPropertyValue(name);
  const font = "13px system-ui, sans-serif";
  const axis = { stroke: colour("--quiet"), grid: { stroke: colour("--rule"), width: 1 }, font, labelFont: font };
  const size = () => ({ width: element.clientWidth, height: 240 });
  const data = () => [x, y, y.map((value, place) => (place === slider?.valueAsNumber ? value : null))];
  const line = { stroke: colour("--accent"), width: 2, dash: slider ? [6, 3] : [], points: { show: !slider } };
  const mark = { stroke: colour("--text"), points: { show: true, size: 12, fill: colour("--text") } };
  const options = {
    ...size(),
    legend: { show: false },
    cursor: { show: false },
    scales: { x: { time: false }, y: { range: yRange } },
    axes: [{ ...axis, label: xLabel, size: 34 }, { ...axis, label: yLabel, size: 42 }],
    series: [{}, line, mark],
  };
  const chart = new uPlot(options, data(), element);
  new ResizeObserver(() => chart.setSize(size())).observe(element);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => chart.redraw());
  slider?.addEventListener("input", () => {
    chart.setData(data());
    document.querySelector(`output[for=${slider.id}]`).value = slider.ariaValueText = texts[slider.valueAsNumber];
  });
}

// A live page reloads itself, but never under someone who is typing or using the keyboard.
if (document.querySelector("[data-live]")) {
  let isEdited = false;
  addEventListener("input", () => (isEdited = true));
  setInterval(() => isEdited || document.activeElement !== document.body || location.reload(), 30_000);
}
