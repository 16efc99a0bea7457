// Reads out a plot or the calendar at one moment, which a mouse, a finger or the arrow keys choose.
function readOut(readout, text, url) {
  readout.textContent = `${text} `;
  if (url) readout.append(Object.assign(document.createElement("a"), { href: url, textContent: "Open" }));
}

function onKeys(element, { count, current, show, url, steps }) {
  element.addEventListener("focus", () => show(current() ?? count - 1));
  element.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && url()) location.assign(url());
    const step = { Home: -count, End: count, ...steps }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    show(Math.max(0, Math.min(count - 1, (current() ?? count - 1) + step)));
  });
}

for (const figure of document.querySelectorAll("[data-stops] figure")) {
  const stops = JSON.parse(figure.closest("[data-stops]").dataset.stops);
  const readings = JSON.parse(figure.dataset.readings);
  const [plot, cursor, readout] = [".plot", ".cursor", ".readout"].map((name) => figure.querySelector(name));
  let current;
  const show = (index) => {
    const [x, text, url] = stops[(current = index)];
    for (const [name, value] of [["x1", `${x}%`], ["x2", `${x}%`], ["visibility", "visible"]]) cursor.setAttribute(name, value);
    readOut(readout, [readings[index], text].filter(Boolean).join(" · "), url);
  };
  // A flag is a few pixels wide among years of checks, so it draws a pointer that is near it.
  const follow = (event) => {
    const box = plot.querySelector(".grid").getBoundingClientRect();
    const distances = stops.map(([x]) => Math.abs(box.left + (x * box.width) / 100 - event.clientX));
    const reach = event.pointerType === "mouse" ? 3 : 22;
    const toFlags = distances.map((distance, index) => (stops[index][3] && distance <= reach ? distance : Infinity));
    const wanted = toFlags.some(Number.isFinite) ? toFlags : distances;
    show(wanted.indexOf(Math.min(...wanted)));
  };
  const url = () => stops[current]?.[2];
  plot.addEventListener("pointerdown", follow);
  plot.addEventListener("pointermove", follow);
  // A finger cannot hover, so its tap only reads out, and the link there opens the capture.
  plot.addEventListener("click", (event) => {
    if (event.pointerType === "mouse" && url() && !event.target.closest("a")) location.assign(url());
  });
  const steps = { ArrowLeft: -1, ArrowRight: 1, PageUp: -10, PageDown: 10 };
  onKeys(plot, { count: stops.length, current: () => current, show, url, steps });
}

for (const calendar of document.querySelectorAll(".calendar")) {
  const days = [...calendar.querySelectorAll("a")];
  let current;
  const url = () => days[current]?.getAttribute("href");
  const show = (index) => {
    days[current]?.classList.remove("current");
    days[(current = index)]?.classList.add("current");
    if (url()) readOut(calendar.nextElementSibling, days[index].querySelector("title").textContent, url());
  };
  for (const [index, day] of days.entries()) {
    day.addEventListener("pointerenter", () => show(index));
    day.addEventListener("click", (event) => event.pointerType === "touch" && event.preventDefault());
  }
  const steps = { ArrowUp: -1, ArrowDown: 1, ArrowLeft: -7, ArrowRight: 7 };
  onKeys(calendar, { count: days.length, current: () => current, show, url, steps });
}
