// Only one page of rows is ever in the document, which bounds the rendering time.
const PAGE_ROWS = 20;
const collator = new Intl.Collator("en", { numeric: true });

function formatCell(value) {
  if (typeof value === "string") return value;
  if (Number.isNaN(value)) return "";
  if (!Number.isFinite(value)) return value > 0 ? "\u221e" : "-\u221e";
  if (Number.isInteger(value)) return String(value);
  if (Math.abs(value) >= 1000) return value.toFixed(1);
  return Math.abs(value) < 1e-4 ? value.toExponential(2) : String(+value.toPrecision(4));
}

function makeComparator({ cells, numeric }, direction) {
  if (!numeric) return (a, b) => direction * collator.compare(cells[a], cells[b]);
  // Empty cells go last in either direction.
  return (a, b) => isNaN(cells[a]) - isNaN(cells[b]) || direction * (cells[a] - cells[b]) || 0;
}

function initializeTable(root) {
  const findElement = (selector) => root.querySelector(selector);
  const columns = JSON.parse(findElement("script").textContent);
  for (const column of columns) if (column.numeric) column.cells = column.cells.map(Number);
  const textColumns = columns.filter((column) => !column.numeric);
  const searchColumns = textColumns.length ? textColumns : columns.slice(0, 1);
  const adjusted = columns.find((column) => column.name === "p_adjusted");
  const qValues = columns.find((column) => column.name === "q_value");
  const order = columns[0].cells.map((_, row) => row);
  const text = order.map((row) => searchColumns.map(({ cells }) => cells[row]).join(" ").toLowerCase());
  let matches = order;
  let first = 0;

  function showPage(row) {
    first = row;
    const rows = matches.slice(first, first + PAGE_ROWS);
    findElement("tbody").replaceChildren();
    for (const row of rows) {
      const line = findElement("tbody").insertRow();
      line.classList.toggle("significant", adjusted?.cells[row] <= 0.05);
      line.classList.toggle("discovery", qValues?.cells[row] <= 0.05);
      for (const { cells, numeric } of columns) {
        const className = numeric ? "number" : "";
        Object.assign(line.insertCell(), { className, textContent: formatCell(cells[row]) });
      }
    }
    const [from, to, all] = [first + 1, first + rows.length, matches.length].map((count) =>
      count.toLocaleString("en"),
    );
    findElement(".count").textContent = rows.length ? `${from}\u2013${to} of ${all}` : "No rows match";
    findElement(".previous").disabled = first === 0;
    findElement(".next").disabled = first + PAGE_ROWS >= matches.length;
  }

  function filterRows() {
    const query = findElement("input").value.trim().toLowerCase();
    matches = order.filter((row) => text[row].includes(query));
    showPage(0);
  }

  for (const column of columns) {
    const heading = findElement("thead tr").appendChild(document.createElement("th"));
    heading.className = column.numeric ? "number" : "";
    const button = heading.appendChild(document.createElement("button"));
    button.textContent = column.name;
    button.onclick = () => {
      const isAscending = heading.getAttribute("aria-sort") !== "ascending";
      findElement("th[aria-sort]")?.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", isAscending ? "ascending" : "descending");
      order.sort(makeComparator(column, isAscending ? 1 : -1));
      filterRows();
    };
  }
  root.classList.toggle("short", root.id !== "results" && order.length <= PAGE_ROWS);
  findElement("input").oninput = filterRows;
  findElement(".previous").onclick = () => showPage(first - PAGE_ROWS);
  findElement(".next").onclick = () => showPage(first + PAGE_ROWS);
  showPage(0);
}

document.querySelectorAll(".browser").forEach(initializeTable);
