// Fills the page in, and joins the search to the tables and the graph.
"use strict";

// By a finding's level.
const SEVERITIES = ["note", "warning", "error"], VERDICTS = ["good", "weak", "unusable"];

// Leaves out those without a value.
function showTerms(host, terms) {
  host.replaceChildren(...terms.filter(([, value]) => value).map(([term, value]) =>
    element("div", {}, element("dt", {}, term), element("dd", {}, value))));
}

const capitalised = text => text.charAt(0).toUpperCase() + text.slice(1);

function showFigures(profile) {
  const {functions, functionsRun, stale} = profile;
  const among = functionsRun < functions.length ? ` of ${withCommas(functions.length)}` : "";
  showTerms(byId("figures"), [
    ["Kind", profile.kind],
    [capitalised(profile.unit) || "Total", withCommas(profile.total)],
    ["Functions that ran", withCommas(functionsRun) + among],
    ["Sites", withCommas(profile.sites)],
    ["Stale", stale !== undefined && percentText(stale)],
  ]);
}

function findingItem({id, level, message, repeats, fix}) {
  return element("li", {className: SEVERITIES[level]},
    element("b", {}, `${SEVERITIES[level]}: ${id}`),
    element("p", {}, message, repeats ? ` (and ${withCommas(repeats)} more like it)` : ""),
    element("p", {className: "quiet"}, fix.length ? `Fix: ${fix.join("\n")}` : ""));
}

function showFindings(profile) {
  const findings = [...profile.findings].sort((a, b) => b.level - a.level);
  const verdict = VERDICTS[findings[0]?.level ?? 0];
  Object.assign(byId("verdict"), {className: verdict, textContent: verdict});
  byId("findings").replaceChildren(...findings.map(findingItem));
  if (findings.length === 0)
    byId("findings").append(element("li", {className: "good"}, "Nothing wrong was found."));
  showTerms(byId("facts"), [
    ["Format", [profile.format, profile.details].filter(Boolean).join(": ")],
    ["Read by", profile.readers],
  ]);
}

function showFunctions({functions, unit}, onPick) {
  const byCount = row => Number(row.count);
  const columns = [
    nameColumn(onPick),
    {title: "Share", key: byCount, cell: row => shareWithBar(row.share, functions[0].share)},
    {title: "Count", hint: `In ${unit}`, key: byCount, cell: row => withCommas(row.count)},
    {title: "Cumulative", hint: "The share of this function and all hotter ones", ascends: true,
     key: row => row.cumulative, cell: row => percentText(row.cumulative)},
  ];
  if (functions.some(row => row.entries !== undefined))
    columns.push({title: "Entries", hint: "How often it was entered",
                  key: row => Number(row.entries ?? -1),
                  cell: row => row.entries === undefined ? "" : withCommas(row.entries)});
  return new Table(byId("functions"), columns, functions, {sortedBy: "Share", pageSize: 20});
}

function setUpTheme() {
  let isDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const label = () => byId("theme").textContent = isDark ? "Light" : "Dark";
  byId("theme").onclick = () => {
    isDark = !isDark;
    document.documentElement.style.colorScheme = isDark ? "dark" : "light";
    label();
  };
  label();
}

function main() {
  const {names, profiles, comparison} = readData(), search = byId("search");
  const searchWords = () => search.value.toLowerCase().split(" ").filter(Boolean);
  let icicle, chosen, functions, movers;

  function choose(name) {
    icicle.reveal(name);
    chosen.choose(name);
    chosen.focus();
  }

  function showProfile(side) {
    const profile = profiles[side];
    [...byId("sides").children].forEach((button, index) => button.ariaPressed = index === side);
    showFigures(profile);
    showFindings(profile);
    showCurve(profile);
    icicle = new Icicle(profile, searchWords().length > 0, name => chosen.choose(name));
    chosen = new Chosen(profile, name => {
      icicle.reveal(name);
      icicle.host.focus();
    });
    functions = showFunctions(profile, choose);
  }

  byId("title").textContent = profiles.map(profile => profile.path).join(" and ");
  document.title = `${byId("title").textContent} · pgokit`;
  if (comparison) {
    byId("comparison").hidden = false;
    showOverlap(comparison, profiles);
    movers = showMovers(comparison);
    byId("sides").append(...profiles.map((profile, side) =>
      element("button", {onclick: () => showProfile(side)}, `${SIDES[side]}: ${profile.path}`)));
  }
  showProfile(0);
  setUpTheme();

  search.oninput = () => {
    const words = searchWords();
    names.forEach(name => name.search(words));
    functions.filter();
    movers?.filter();
    // It makes way for the matches, until one of them is chosen.
    byId("chosen").hidden = words.length > 0 || chosen.trail.length === 0;
    icicle.search(words.length > 0);
  };
  document.onkeydown = event => {
    if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.focus();
    }
  };
}

main();
