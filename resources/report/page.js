// Makes the long tables sortable and searchable, and names the mark under the pointer.
// Users' text is only ever set as textContent.
"use strict";
const MORE_ROWS = 100;
const REACH = 8; // pixels
const storedIn = (part) => JSON.parse(part.querySelector("script").textContent);
const asNumber = (text) => parseFloat(text.replaceAll(",", "").replaceAll("−", "-"));

function browse(part) {
  const { rows, numeric, first } = storedIn(part);
  const [search, body, count, more] = ["input", "tbody", ".count", ".more"].map((name) => part.querySelector(name));
  const headers = [...part.querySelectorAll("th")];
  const words = new Intl.Collator("en", { numeric: true });
  let sorted = rows, most = first;

  function show() {
    const wanted = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const found = sorted.filter((row) => {
      const text = row.join("\n").toLowerCase();
      return wanted.every((word) => text.includes(word));
    });
    body.replaceChildren();
    for (const row of found.slice(0, most)) {
      const line = body.insertRow();
      row.forEach((text, column) => {
        const cell = Object.assign(line.insertCell(), { textContent: text, className: "cell" });
        if (numeric.includes(column)) cell.align = "right";
      });
    }
    const [shown, all] = [body.rows.length, found.length].map((n) => n.toLocaleString("en"));
    count.textContent = found.length ? `${shown} of ${all} rows` : "No row has these words.";
    more.hidden = found.length <= most;
  }

  function sortBy(header, column) {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    headers.forEach((other) => other.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const isNumber = numeric.includes(column);
    const isEmpty = (row) => (isNumber ? isNaN(asNumber(row[column])) : !row[column]);
    const order = isNumber ? (a, b) => asNumber(a) - asNumber(b) : words.compare;
    const filled = rows.filter((row) => !isEmpty(row));
    sorted = filled.sort((a, b) => sign * order(a[column], b[column])).concat(rows.filter(isEmpty));
    show();
  }

  headers.forEach((header, column) => {
    header.tabIndex = 0;
    header.addEventListener("click", () => sortBy(header, column));
    header.addEventListener("keydown", (event) => event.key === "Enter" && sortBy(header, column));
  });
  search.addEventListener("input", show);
  more.addEventListener("click", () => { most += MORE_ROWS; show(); });
  part.classList.add("live");
  search.hidden = false;
  show();
}

// The nearest point within reach, or else the bars, rows and columns at that place.
function namesAt(spots, x, y, reach) {
  let nearest = null;
  const boxes = [];
  for (const [names, [left, top, right, bottom]] of spots) {
    names.forEach((name, n) => {
      if (right) {
        if (x >= left[n] && x < right[n] && y >= top[n] && y < bottom[n]) boxes.push(name);
      } else if (Math.hypot(x - left[n], y - top[n]) <= reach) {
        reach = Math.hypot(x - left[n], y - top[n]);
        nearest = name;
      }
    });
  }
  return nearest ?? [...new Set(boxes)].join("\n");
}

function nameMarks(part) {
  const plot = part.querySelector("svg"), tip = document.getElementById("tip");
  let spots;
  plot.addEventListener("pointermove", (event) => {
    spots ??= storedIn(part);
    const toScreen = plot.getScreenCTM();
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(toScreen.inverse());
    tip.textContent = namesAt(spots, at.x, at.y, REACH / toScreen.a);
    tip.hidden = !tip.textContent;
    const { clientWidth, clientHeight } = document.documentElement;
    tip.style.left = `${Math.min(event.clientX + 14, clientWidth - tip.offsetWidth)}px`;
    tip.style.top = `${Math.min(event.clientY + 14, clientHeight - tip.offsetHeight)}px`;
  });
  plot.addEventListener("pointerleave", () => { tip.hidden = true; });
}

document.querySelectorAll(".browse").forEach(browse);
document.querySelectorAll(".plot").forEach(nameMarks);
