// Finding, filtering, sorting and printing rows. The page is whole without this.
const tools = document.querySelector(".tools");
const results = [...document.querySelectorAll(".results tbody tr")].map((row) => ({
  row, text: [row.dataset.words, ...[...row.querySelectorAll(".name, .verdict")].map((cell) => cell.textContent)].join("\n"),
}));
const others = document.querySelector(".others");

// It must begin a word, and a number must be whole: "5" is not "15" or "50".
function pattern(...words) {
  const literal = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")).join("[ _-]+");
  return new RegExp(`(?<![\\p{L}\\p{N}])${literal}${/\d$/.test(literal) ? "(?!\\d)" : ""}`, "iu");
}

// A number goes with the word before it where some row has them so: "query 10" is not "Query 3, 10 GB".
function patterns(search) {
  const words = search.split(/[\s,]+/).filter(Boolean);
  return words.map((word, at) => {
    const pair = at > 0 && /^\d+$/.test(word) && pattern(words[at - 1], word);
    return pair && results.some(({ text }) => pair.test(text)) ? pair : pattern(word);
  });
}

function filter() {
  const search = tools.elements.words.value.trim();
  const wanted = patterns(search);
  const chosen = [...tools.querySelectorAll("select")].filter((select) => select.value);
  for (const { row, text } of results) {
    row.hidden = !wanted.every((one) => one.test(text)) || chosen.some((select) => row.dataset[select.name] !== select.value);
  }
  const conditions = [...(search ? [`the words "${search}"`] : []), ...chosen.map((select) => `the ${select.name} ${select.value}`)];
  const shown = results.filter(({ row }) => !row.hidden);
  if (others && conditions.length) others.open = shown.some(({ row }) => others.contains(row));
  const count = `${shown.length} of ${results.length} rows`;
  tools.querySelector("output").value = conditions.length ? count : "";
  const notice = document.querySelector(".filtered");
  notice.hidden = !conditions.length;
  notice.textContent = `This table is filtered. It shows the ${count} that have ${conditions.join(" and ")}.`;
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

function offerTools() {
  tools.hidden = false;
  tools.addEventListener("input", filter);
  tools.addEventListener("submit", (event) => event.preventDefault());
  // After Back, a browser refills a form only at times, and with no event. So the page keeps the filters itself.
  tools.addEventListener("input", () => history.replaceState(Object.fromEntries(new FormData(tools)), ""));
  for (const field of tools.querySelectorAll("[name]")) field.value = history.state?.[field.name] ?? "";
  filter();
  // No button goes into a heading, since a browser then stops repeating it on each printed page.
  for (const heading of document.querySelectorAll(".results th")) {
    if (heading.closest("table").tBodies[0].rows[0].cells[heading.cellIndex].matches(".chart, [data-name]")) continue;
    heading.tabIndex = 0;
    heading.addEventListener("click", () => sortBy(heading));
    heading.addEventListener("keydown", (event) => event.key === "Enter" && sortBy(heading));
  }
}

// Paper cannot be clicked open.
let openedForPaper = [];
addEventListener("beforeprint", () => {
  openedForPaper = [...document.querySelectorAll("details:not([open])")];
  for (const section of openedForPaper) section.open = true;
});
addEventListener("afterprint", () => {
  for (const section of openedForPaper) section.open = false;
});
if (tools) offerTools();
