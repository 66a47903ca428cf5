"use strict";
// The page reads without this script, which adds sorting, tooltips and the buttons.

const words = new Intl.Collator("en", { numeric: true });

function sortBy(heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const cell = (row) => row.cells[heading.cellIndex];
  const number = (row) => Number(cell(row).dataset.value.replace("inf", "Infinity"));
  const byText = (a, b) => sign * words.compare(cell(a).textContent, cell(b).textContent);
  // Empty cells go last either way.
  const byNumber = (a, b) => isNaN(number(a)) - isNaN(number(b)) || sign * (number(a) - number(b)) || 0;
  const body = heading.closest("table").tBodies[0];
  body.append(...[...body.rows].sort(heading.classList.contains("number") ? byNumber : byText));
}

for (const heading of document.querySelectorAll("th")) {
  const button = document.createElement("button");
  button.append(heading.firstChild.textContent.trim());
  heading.firstChild.remove();
  heading.prepend(button);
  heading.addEventListener("click", () => sortBy(heading));
}

// In the page, a figure's title and caption stand above its drawing. A file must hold them itself.
function withCaption(figure) {
  const drawing = figure.querySelector(".wide svg").cloneNode(true);
  const lines = [figure.querySelector("strong").textContent, ...JSON.parse(figure.dataset.caption)];
  const top = 16 * lines.length + 22;
  const add = (parent, name, attributes) => {
    const element = parent.appendChild(document.createElementNS(drawing.namespaceURI, name));
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    return element;
  };
  const [width, height] = [Math.max(800, drawing.width.baseVal.value), drawing.height.baseVal.value + top];
  const whole = add(document.createDocumentFragment(), "svg", { width, height, viewBox: `0 0 ${width} ${height}` });
  add(whole, "rect", { width, height, fill: "white" });
  const font = drawing.querySelector("text").getAttribute("font-family");
  lines.forEach((line, place) => {
    const look = place ? { y: 26 + 16 * place, "font-size": 12, fill: "#5b6773" } : { y: 22, "font-size": 15, "font-weight": "bold" };
    add(whole, "text", { x: 8, "font-family": font, ...look }).textContent = line;
  });
  drawing.setAttribute("y", top);
  whole.append(drawing);
  return whole;
}

for (const button of document.querySelectorAll("[data-save]")) {
  button.hidden = false;
  button.addEventListener("click", () => {
    const figure = button.closest("figure");
    const drawing = new XMLSerializer().serializeToString(withCaption(figure));
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([drawing], { type: "image/svg+xml" }));
    link.download = `${figure.querySelector("strong").textContent}.svg`;
    link.click();
  });
}

for (const button of document.querySelectorAll("[data-copy]")) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    const methods = button.previousElementSibling;
    try {
      await navigator.clipboard.writeText(methods.innerText);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(methods);
      button.textContent = "Selected: now copy it";
    }
  });
}

const tip = document.getElementById("tip");
document.addEventListener("pointerover", (event) => {
  const mark = event.target.closest("svg :is(path, line)[aria-label]");
  tip.hidden = !mark;
  if (!mark) return;
  tip.textContent = mark.getAttribute("aria-label");
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${event.clientY - tip.offsetHeight - 10}px`;
});

addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((part) => (part.open = true)));
