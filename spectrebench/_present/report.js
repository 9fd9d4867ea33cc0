// Finding and sorting rows. The page is whole without this.
const tools = document.querySelector(".tools");
tools.hidden = false;
tools.querySelector("input").addEventListener("input", (event) => {
  const words = event.target.value.toLowerCase().split(/\s+/);
  for (const row of document.querySelectorAll(".results tbody tr")) {
    row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
  }
});

function sortBy(table, column, direction) {
  const key = (row) => row.cells[column].dataset.key;
  const text = (row) => row.cells[column].textContent;
  const rows = [...table.tBodies[0].rows].sort((one, other) =>
    direction * (key(one) && key(other) ? key(one) - key(other) : text(one).localeCompare(text(other), "en", { numeric: true })));
  table.tBodies[0].append(...rows);
  for (const heading of table.tHead.rows[0].cells) heading.removeAttribute("aria-sort");
  table.tHead.rows[0].cells[column].setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
}

for (const heading of document.querySelectorAll(".results th")) {
  const button = document.createElement("button");
  button.textContent = heading.textContent;
  button.addEventListener("click", () =>
    sortBy(heading.closest("table"), heading.cellIndex, heading.getAttribute("aria-sort") === "ascending" ? -1 : 1));
  heading.replaceChildren(button);
}
addEventListener("beforeprint", () => document.querySelectorAll("details.charts").forEach((part) => (part.open = true)));
