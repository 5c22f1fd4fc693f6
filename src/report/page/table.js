// A sortable table of the rows whose names match the search. Only one page of it is in the document.
"use strict";

// A column has a title, key(row) to sort by and cell(row); it may have a hint, and `ascends` if a
// first click is to put the least first.
class Table {
  constructor(host, columns, rows, {sortedBy, pageSize, ignoresSearch = false}) {
    Object.assign(this, {columns, rows, pageSize, ignoresSearch});
    this.headers = columns.map(column => element("th", {scope: "col"}, element(
      "button", {title: column.hint ?? "", onclick: () => this.sort(column)}, column.title)));
    this.body = element("tbody");
    this.status = element("span", {className: "quiet", role: "status"});
    this.previous = element("button", {onclick: () => this.turnTo(this.first - pageSize)}, "Previous");
    this.next = element("button", {onclick: () => this.turnTo(this.first + pageSize)}, "Next");
    const head = element("thead", {}, element("tr", {}, ...this.headers));
    host.replaceChildren(
      element("div", {className: "rows"}, element("table", {}, head, this.body)),
      element("div", {className: "pager"}, this.status, this.previous, this.next));
    this.sort(columns.find(column => column.title === sortedBy));
  }

  sort(column) {
    this.ascends = column === this.column ? !this.ascends : Boolean(column.ascends);
    this.column = column;
    const sign = this.ascends ? 1 : -1;
    this.sorted = this.rows.map(row => ({row, key: column.key(row)}))
      .sort((a, b) => a.key < b.key ? -sign : a.key > b.key ? sign : 0)
      .map(keyed => keyed.row);
    this.headers.forEach((header, index) => {
      const order = this.ascends ? "ascending" : "descending";
      header.ariaSort = this.columns[index] === column ? order : null;
    });
    this.filter();
  }

  filter() {
    this.matching = this.sorted.filter(row => this.ignoresSearch || row.name.matches);
    this.turnTo(0);
  }

  turnTo(first) {
    const count = this.matching.length, end = Math.min(first + this.pageSize, count);
    this.first = first;
    this.body.replaceChildren(...this.matching.slice(first, end).map(row => element(
      "tr", {}, ...this.columns.map(column => element("td", {}, column.cell(row))))));
    // A narrow screen has no columns, and puts the title before each figure.
    for (const row of this.body.rows)
      this.columns.forEach((column, index) => row.cells[index].dataset.title = column.title);
    this.previous.disabled = first === 0;
    this.next.disabled = end === count;
    this.previous.hidden = this.next.hidden = count <= this.pageSize;
    const among = count < this.rows.length ? ` matching, among ${withCommas(this.rows.length)}` : "";
    this.status.textContent = count
      ? `${withCommas(first + 1)}–${withCommas(end)} of ${withCommas(count)}${among}`
      : this.rows.length ? "No function matches." : "None.";
  }
}

// `onPick` may be left out.
function nameColumn(onPick, title = "Function") {
  return {
    title, ascends: true, key: row => row.name.text.toLowerCase(),
    cell: row => element(onPick ? "button" : "span",
                         {title: row.name.tooltip, onclick: () => onPick?.(row.name)},
                         ...legibleName(row.name.text)),
  };
}

// The bar is full at `most`.
function shareWithBar(share, most) {
  return span("", percentText(share), span("bar", sized(span(""), most ? 100 * share / most : 0)));
}
