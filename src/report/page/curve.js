// How much of the total lies in the hottest N functions or sites, with N on a logarithmic axis.
"use strict";

const PLOT = {left: 36, right: 346, top: 8, bottom: 166};

function shape(tag, attributes, ...children) {
  const made = document.createElementNS(byId("curve").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes))
    made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// The number of functions that it takes to reach `share`, allowing for errors of rounding.
function functionsFor(profile, share) {
  return profile.functions.findIndex(each => each.cumulative >= share - 1e-9) + 1;
}

function drawAxes(decades, x, y) {
  const parts = [];
  for (const share of [0, 25, 50, 75, 100])
    parts.push(shape("line", {x1: PLOT.left, x2: PLOT.right, y1: y(share), y2: y(share)}),
               shape("text", {x: PLOT.left - 5, y: y(share) + 4, "text-anchor": "end"}, `${share}%`));
  for (let decade = 0; decade <= decades; decade++) {
    const at = x(10 ** decade), label = (10 ** decade).toLocaleString("en-US", {notation: "compact"});
    parts.push(shape("line", {x1: at, x2: at, y1: PLOT.top, y2: PLOT.bottom}),
               shape("text", {x: at, y: PLOT.bottom + 14, "text-anchor": "middle"}, label));
  }
  const middle = (PLOT.left + PLOT.right) / 2;
  return [...parts, shape("text", {x: middle, y: PLOT.bottom + 29, "text-anchor": "middle"},
                          "how many, from the hottest down")];
}

function showCurve(profile) {
  const {functions, functionsRun, cutoffs, hottestSite} = profile, svg = byId("curve");
  // Of the cutoffs that the same sites reach, the last is nearest to their share.
  const bySite = [[1, hottestSite], ...cutoffs.map(([share, sites]) => [sites, share])
    .filter(([sites], index, all) => sites > 1 && sites !== all[index + 1]?.[0])];
  const byFunction = [];
  for (let count = 1; count < functionsRun; count = Math.ceil(count * 1.02))
    byFunction.push([count, functions[count - 1].cumulative]);
  byFunction.push([Math.max(functionsRun, 1), 100]);

  const decades = Math.ceil(Math.log10(Math.max(functionsRun, bySite.at(-1)[0], 10)));
  const width = PLOT.right - PLOT.left;
  const x = count => PLOT.left + width * Math.log10(count) / decades;
  const y = share => PLOT.bottom - (PLOT.bottom - PLOT.top) * share / 100;
  const points = line => line.map(([count, share]) => `${x(count)},${y(share)}`).join(" ");
  const dot = shape("circle", {class: "by-function", r: 4});
  const area = [[1, 0], ...byFunction, [byFunction.at(-1)[0], 0]];
  svg.replaceChildren(
    ...drawAxes(decades, x, y),
    shape("polygon", {class: "by-function", points: points(area)}),
    shape("polyline", {class: "by-site", points: points(bySite)}),
    shape("polyline", {class: "by-function", points: points(byFunction)}), dot);

  const mark = (count, text) => {
    dot.setAttribute("cx", x(Math.max(count, 1)));
    dot.setAttribute("cy", y(functions[count - 1]?.cumulative ?? 0));
    byId("curve-text").textContent = text;
  };
  const [half, most, hot] = [50, 90, 99].map(share => functionsFor(profile, share));
  svg.onmouseleave = () => mark(most, `Half of the total is in ${counted(half, "function")}, ` +
    `90% in ${withCommas(most)} and 99% in ${withCommas(hot)}.`);
  svg.onmousemove = event => {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    const wanted = Math.round(10 ** (decades * (at.x - PLOT.left) / width));
    const count = Math.max(Math.min(wanted, functionsRun), 1);
    mark(count, `${percentText(functions[count - 1]?.cumulative ?? 0)} is in the hottest ` +
      `${counted(count, "function")}.`);
  };
  svg.onmouseleave();
}
