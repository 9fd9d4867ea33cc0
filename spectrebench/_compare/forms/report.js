// Finding, filtering and sorting rows. The page is whole without this.
const tools = document.querySelector(".tools");

// The words must stand together and begin a word, and a number must be whole: "Query 5" is not "Query 15" or "Query 50".
function phrase(words) {
  const literal = words.trim().replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/\s+/g, "\\s+");
  return new RegExp(`(?<![\\p{L}\\p{N}])${literal}${/\d$/.test(literal) ? "(?!\\d)" : ""}`, "iu");
}

function filter() {
  const pattern = phrase(tools.elements.words.value);
  const chosen = [...tools.querySelectorAll("select")].filter((select) => select.value);
  for (const row of document.querySelectorAll(".results tbody tr")) {
    const texts = [row.dataset.id, ...[...row.querySelectorAll(".name")].map((cell) => cell.textContent)];
    row.hidden = !texts.some((text) => pattern.test(text)) || chosen.some((select) => row.dataset[select.name] !== select.value);
  }
  const rows = [...document.querySelectorAll(".primary tbody tr")];
  tools.querySelector("output").value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows`;
}

function sortBy(heading) {
  const table = heading.closest("table");
  const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const cell = (row) => row.cells[heading.cellIndex];
  const number = (row) => Number(cell(row).dataset.key) || Number.MAX_VALUE;
  const rows = [...table.tBodies[0].rows].sort((one, other) => direction * ("key" in cell(one).dataset
    ? number(one) - number(other)
    : cell(one).textContent.localeCompare(cell(other).textContent, "en", { numeric: true })));
  table.tBodies[0].append(...rows);
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
}

tools.hidden = false;
tools.addEventListener("input", filter);
tools.addEventListener("submit", (event) => event.preventDefault());
filter();
// No button goes into a heading, since a browser then stops repeating it on each printed page.
for (const heading of document.querySelectorAll(".results th")) {
  if (heading.closest("table").tBodies[0].rows[0].cells[heading.cellIndex].matches(".chart, [data-name]")) continue;
  heading.tabIndex = 0;
  heading.addEventListener("click", () => sortBy(heading));
  heading.addEventListener("keydown", (event) => event.key === "Enter" && sortBy(heading));
}
