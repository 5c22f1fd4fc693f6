// Unpacks what data.c wrote. A count is a number or, above 2^53, a string.
"use strict";

class Name {
  constructor(text, symbol) {
    this.text = text.replace(/ \[clone \.__uniq\.\d+]/, "");
    this.symbol = symbol; // if it was mangled
    this.matches = true;  // the search
  }

  get tooltip() {
    return this.symbol ? `${this.text}\n${this.symbol}` : this.text;
  }

  // `words` are in lower case.
  search(words) {
    this.folded ??= this.tooltip.toLowerCase();
    this.matches = words.every(word => this.folded.includes(word));
  }
}

function unpackFunctions(profile, names) {
  let above = 0;
  return profile.functions.map(([name, count, entries]) => {
    const share = 100 * Number(count) / (Number(profile.total) || 1);
    above = Math.min(above + share, 100);
    return {name: names[name], count, entries, share, cumulative: above};
  });
}

// The root, and then the rest from the heaviest down. Children come in that order too.
function unpackBoxes(profile, names) {
  const boxes = [{name: new Name("all"), count: profile.total, weight: Number(profile.total),
                  own: 0, children: []}];
  for (const [name, parent, count, own, isInlined] of profile.boxes) {
    const box = {name: names[name], parent: boxes[parent], count, weight: Number(count), own,
                 isInlined, children: []};
    box.parent.children.push(box);
    boxes.push(box);
  }
  return boxes;
}

// By name: each function's counts, its callers and callees, and its source.
function unpackDetails(profile, names) {
  const details = new Map();
  const of = name => details.get(name) ??
    details.set(name, {own: 0, cumulative: 0, callers: [], callees: [], excerpts: []}).get(name);
  for (const [index, own, cumulative, ...callees] of profile.calls) {
    const caller = Object.assign(of(names[index]), {own, cumulative});
    for (const [callee, weight, inlined, calls] of callees) {
      const name = names[profile.calls[callee][0]];
      caller.callees.push({name, weight, inlined, calls});
      of(name).callers.push({name: names[index], weight, inlined, calls});
    }
  }
  for (const [name, excerpt] of profile.excerptUses)
    of(names[name]).excerpts.push(profile.excerpts[excerpt]);
  return of;
}

function readData() {
  const data = JSON.parse(byId("data").textContent);
  const names = data.names.map(([text, symbol]) => new Name(text, symbol));
  const profiles = data.profiles.map(profile => ({
    ...profile, functions: unpackFunctions(profile, names), boxes: unpackBoxes(profile, names),
    detailsOf: unpackDetails(profile, names),
  }));
  const comparison = data.comparison && {
    ...data.comparison,
    movers: data.comparison.movers.map(
      ([name, cause, a, b, loss]) => ({name: names[name], cause, a, b, loss})),
  };
  return {names, profiles, comparison};
}
