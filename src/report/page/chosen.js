// The chosen function: its callers, its callees and its lines.
"use strict";

function callColumns({weightMeaning, callsMeaning, unit}, rows, cumulative) {
  const none = () => span("none", "–"), figure = count => count ? withCommas(count) : none();
  const columns = [];
  if (weightMeaning && (!callsMeaning || rows.some(row => row.weight))) {
    const share = row => Math.min(100 * Number(row.weight) / Number(cumulative), 100);
    columns.push(
      {title: "Weight", hint: `In ${unit}`, key: row => Number(row.weight), cell: row => figure(row.weight)},
      {title: "Share", hint: "Of the chosen function with what is below it", key: row => Number(row.weight),
       cell: row => row.weight ? shareWithBar(share(row), 100) : none()});
  }
  if (callsMeaning && (columns.length === 0 || rows.some(row => row.calls)))
    columns.push({title: "Calls", key: row => Number(row.calls), cell: row => figure(row.calls)});
  const inlined = row => !row.inlined ? "" : row.inlined === row.weight && !row.calls ? "yes" : "partly";
  if (rows.some(row => row.inlined))
    columns.push({title: "Inlined", key: inlined, cell: inlined});
  return columns;
}

function meaningsOf({weightMeaning, callsMeaning}) {
  const meanings = [weightMeaning && `Weight: ${weightMeaning}. Recursion counts once.`,
                    callsMeaning && `Calls: ${callsMeaning}.`].filter(Boolean);
  return meanings.length ? meanings : ["This kind of profile does not record calls."];
}

class Chosen {
  constructor(profile, onLocate) {
    Object.assign(this, {profile, trail: []});
    byId("calls").hidden = !profile.weightMeaning && !profile.callsMeaning;
    byId("meanings").replaceChildren(...meaningsOf(profile).map(text => element("p", {}, text)));
    byId("locate").onclick = () => onLocate(this.trail.at(-1));
    byId("back").onclick = () => {
      this.trail.pop();
      this.choose(this.trail.pop());
      this.focus();
    };
    byId("chosen").hidden = true;
    if (profile.functions.length > 0)
      this.choose(profile.functions[0].name);
  }

  focus() {
    byId("chosen").focus({preventScroll: true});
    byId("chosen").querySelector(".heading").scrollIntoView({block: "start"});
  }

  choose(name) {
    if (name !== this.trail.at(-1))
      this.trail.push(name);
    const details = this.profile.detailsOf(name);
    byId("chosen").hidden = false;
    byId("back").disabled = this.trail.length < 2;
    byId("chosen-name").replaceChildren(...legibleName(name.text));
    byId("chosen-figures").textContent = this.figures(name, details);
    if (!byId("calls").hidden) {
      this.list("callers", "Caller", details);
      this.list("callees", "Callee", details);
    }
    showSource(this.profile, details.excerpts);
  }

  figures(name, {own, cumulative}) {
    const {functions, total, unit, weightMeaning} = this.profile;
    const share = count => percentText(100 * Number(count) / (Number(total) || 1));
    if (weightMeaning)
      return `${withCommas(own)} ${unit} in itself (${share(own)}) · ` +
        `${withCommas(cumulative)} with what is below it (${share(cumulative)})`;
    const count = functions.filter(row => row.name === name)
      .reduce((all, row) => all + BigInt(row.count), 0n);
    return `${withCommas(count)} ${unit} (${share(count)})`;
  }

  list(side, title, details) {
    // A table's sort is stable, so calls of one weight stay in this order.
    const rows = details[side].toSorted((a, b) => Number(b.calls) - Number(a.calls));
    const columns = callColumns(this.profile, rows, details.cumulative);
    const follow = name => {
      this.choose(name);
      this.focus();
    };
    if (rows.length === 0)
      byId(side).replaceChildren(element("p", {className: "quiet"}, `The profile has no ${side} for it.`));
    else
      new Table(byId(side), [nameColumn(follow, title), ...columns], rows,
                {sortedBy: columns[0].title, pageSize: 8, ignoresSearch: true});
  }
}
