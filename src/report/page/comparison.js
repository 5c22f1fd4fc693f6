// The overlap of two profiles, where the rest of their weight lies, and the functions that moved.
"use strict";

// In the order of enum loss_cause.
const CAUSES = [
  {style: "shifted", title: "shifted, in functions that ran in both", word: "shifted"},
  {style: "only", title: "in functions that ran only here"},
  {style: "rehashed", title: "in functions whose hash changed", word: "new hash"},
  {style: "renamed", title: "in functions that were only renamed", word: "renamed"},
  // These are sought only in .iprof files.
  {style: "renamed", title: "at bytecode that only moved", word: "moved"},
  {style: "renamed", title: "in methods that were inlined otherwise", word: "inlining"},
  {style: "rehashed", title: "not known: new or removed bytecode", word: "not known"},
];
const NOTABLE_SHARE = 1;
const SIDES = ["A", "B"];

function adviceOn({overlap, ignoringRenames, byFunction, losses}) {
  const [, , rehashed, renamed] = losses.map(sides => Math.max(...sides));
  return [
    renamed >= NOTABLE_SHARE &&
      `The compiler matches functions by name, so ${percentText(renamed)} of the weight is lost to ` +
      `renaming. Without the parts of names that a rebuild changes, the overlap is ` +
      `${percentText(ignoringRenames)}. Record the profile with the flags of the build that uses it.`,
    rehashed >= NOTABLE_SHARE &&
      "The compiler ignores the counts of a function whose hash changed. If the source, the " +
      "compiler or a flag is new, record the profile again.",
    overlap === 0 && byFunction &&
      "No function ran in both. If they are of one program, compare the names in their tables.",
  ].filter(Boolean);
}

function showOverlap(comparison, profiles) {
  const {overlap, byFunction, losses} = comparison;
  const parts = [{style: "common", title: "in common", shares: [overlap, overlap]},
                 ...losses.map((shares, index) => ({...CAUSES[index], shares}))];
  // Rounded down, so that only equal profiles show 100%.
  byId("overlap").textContent = percentText(Math.floor(overlap * 100 + 1e-6) / 100);
  byId("overlap-basis").textContent = `of the weight, compared by ${byFunction ? "function" : "site"}`;
  profiles.forEach((profile, side) => byId("overlap-bars").append(
    element("p", {}, element("b", {}, SIDES[side]), ` ${profile.path}`),
    element("div", {className: "parts"},
            ...parts.map(part => sized(span(part.style), part.shares[side])))));
  const row = (tag, ...cells) => element("tr", {}, ...cells.map(cell => element(tag, {}, cell)));
  byId("losses").append(
    row("th", "Weight", "of A", "of B"),
    ...parts.map(part => row("td", span(`key ${part.style}`, part.title), ...part.shares.map(percentText))));
  byId("advice").append(...adviceOn(comparison).map(text => element("p", {}, text)));
}

function changeCell({a, b}) {
  const size = Math.abs(b - a).toFixed(2);
  return Number(size) === 0 ? size : b > a ? span("rose", `+${size}`) : span("fell", `−${size}`);
}

function showMovers({movers}) {
  const wordFor = row => CAUSES[row.cause].word ?? `only in ${row.a > 0 ? "A" : "B"}`;
  return new Table(byId("movers"), [
    nameColumn(),
    {title: "Cause", ascends: true, key: wordFor, cell: wordFor},
    {title: "Share of A", key: row => row.a, cell: row => percentText(row.a)},
    {title: "Share of B", key: row => row.b, cell: row => percentText(row.b)},
    {title: "Change", hint: "B less A, in points", key: row => row.b - row.a, cell: changeCell},
    {title: "Overlap lost", hint: "This counts weight that moved within the function too",
     key: row => row.loss, cell: row => shareWithBar(row.loss, movers[0].loss)},
  ], movers, {sortedBy: "Overlap lost", pageSize: 10});
}
