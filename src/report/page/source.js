// A function's lines, with their counts.
"use strict";

function excerptView({file, first, lines, leftOut}) {
  const counts = lines.map(([, count]) => Number(count ?? 0)), most = Math.max(...counts, 1);
  const rows = lines.map(([text, count], index) => {
    const row = element("tr", {className: count === 0 ? "cold" : ""},
      element("td", {}, count === undefined ? "" : withCommas(count)),
      element("td", {}, String(first + index)), element("td", {}, text));
    row.style.setProperty("--heat", counts[index] / most);
    return row;
  });
  const box = element("div", {className: "lines", tabIndex: 0, role: "region", ariaLabel: `Lines of ${file}`},
                      element("table", {}, element("tbody", {}, ...rows)));
  const rest = leftOut ? `, without the last ${counted(leftOut, "line")}, for size` : "";
  byId("source").append(element("h3", {}, `${file}:${first}`, span("quiet", rest)), box);
  // A long function opens at its hottest line.
  box.scrollTop = (rows[counts.indexOf(most)]?.offsetTop ?? 0) - box.clientHeight / 2;
}

function showSource({linesMeaning}, excerpts) {
  byId("source").replaceChildren();
  excerpts.forEach(excerptView);
  byId("source").append(element("p", {className: "quiet"},
    excerpts.length ? `Count: ${linesMeaning}.`
      : linesMeaning ? "Its lines are not here: none has a count, or its file was not among the sources as it was built."
        : "This report holds no source text. --source adds it."));
}
