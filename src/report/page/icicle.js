// The icicle graph: a box is as wide as its count, and lies under its caller.
"use strict";

const ROW_HEIGHT = 22, CHARACTER_WIDTH = 7.3; // in pixels
const MAX_DRAWN_BOXES = 3000;
const MAX_CALLERS_SHOWN = 4;
// As parts of the graph's width. Narrower siblings are drawn as groups, which zoom like any box.
const MIN_BOX_WIDTH = 0.004, GROUP_WIDTH = 0.1, MIN_GROUP_WIDTH = 0.0005;
const MIN_LABEL_LENGTH = 3;

function groupOf(parent, children) {
  if (children.length === 1)
    return children[0];
  const weight = sum(children, child => child.weight);
  return {name: new Name(`${withCommas(children.length)} smaller`), isGroup: true, parent, children,
          weight, count: Math.round(weight), own: 0};
}

// What to draw under `box` when `whole` fills the width. Those of a group wait for a zoom.
function visibleChildren(box, whole) {
  const visible = [];
  let small = [], weight = 0;
  for (const child of box.children) {
    if (child.weight >= whole * MIN_BOX_WIDTH) {
      visible.push(child);
      continue;
    }
    small.push(child);
    weight += child.weight;
    if (weight >= whole * GROUP_WIDTH) {
      visible.push(groupOf(box, small));
      [small, weight] = [[], 0];
    }
  }
  return weight >= whole * MIN_GROUP_WIDTH ? [...visible, groupOf(box, small)] : visible;
}

// From 0 to 1, so that a function has one colour everywhere.
function shadeOf(text) {
  let hash = 0;
  for (let i = 0; i < Math.min(text.length, 200); i++)
    hash = (hash * 31 + text.charCodeAt(i)) % 1009;
  return hash * 389 % 1009 / 1009;
}

// Rows of places, each {box, left, width, above}, for the graph zoomed to `zoomed`.
function layOut(zoomed) {
  const line = [];
  for (let box = zoomed; box; box = box.parent)
    if (line.length <= MAX_CALLERS_SHOWN || !box.parent)
      line.unshift(box);
  const rows = [];
  for (const box of line)
    rows.push([{box, left: 0, width: 1, above: rows.at(-1)?.[0]}]);

  for (let drawn = 0; drawn < MAX_DRAWN_BOXES;) {
    const row = [];
    for (const above of rows.at(-1)) {
      if (above.box.isGroup && above.box !== zoomed)
        continue;
      let left = above.left;
      for (const box of visibleChildren(above.box, zoomed.weight)) {
        row.push({box, left, width: box.weight / zoomed.weight, above});
        left += row.at(-1).width;
      }
    }
    if (row.length === 0)
      break;
    rows.push(row);
    drawn += row.length;
  }
  return {rows, top: line.length - 1};
}

class Icicle {
  constructor(profile, isSearching, onPick) {
    Object.assign(this, {profile, onPick, host: byId("graph"), root: profile.boxes[0]});
    const {boxes, contexts} = profile, kept = boxes.length - 1;
    const isFlat = this.root.children.length === kept;
    byId("graph-title").textContent = isFlat ? "Functions by weight" : "Contexts";
    byId("graph-legend").hidden = !boxes.some(box => box.isInlined);
    byId("graph-pruned").textContent = kept < contexts
      ? `These are the heaviest ${withCommas(kept)} of ${withCommas(contexts)}. The rest count in the boxes above them.`
      : "";
    byId("reset").onclick = () => this.zoom(this.root);
    this.host.onkeydown = event => this.press(event);
    this.host.onmouseleave = () => this.describe(this.selected.box);
    this.host.style.minHeight = "";
    window.onresize = () => this.zoom(this.zoomed);
    this.zoomed = this.root;
    this.search(isSearching);
  }

  search(isSearching) {
    this.isSearching = isSearching;
    // What lies under a match is counted once, with the match.
    let weight = 0;
    for (const box of this.profile.boxes.slice(1)) {
      box.isCovered = box.name.matches || box.parent.isCovered;
      box.leadsToMatch = false;
      weight += box.name.matches && !box.parent.isCovered ? box.weight : 0;
    }
    for (const box of this.profile.boxes.slice(1).reverse()) {
      box.leadsToMatch ||= box.name.matches;
      box.parent.leadsToMatch ||= box.leadsToMatch;
    }
    byId("graph-matches").textContent =
      isSearching ? `${percentText(this.shareOf(weight))} is in or under a match` : "";
    this.zoom(this.zoomed);
  }

  shareOf(weight) {
    return Math.min(100 * weight / (this.root.weight || 1), 100);
  }

  // Zooms to the heaviest box of a function.
  reveal(name) {
    const box = this.profile.boxes.find(each => each.name === name);
    this.zoom(box ?? this.root);
    if (!box)
      byId("graph-detail").replaceChildren(span("name", name.text), span("quiet", "has no box"));
  }

  pick(box) {
    this.zoom(box);
    if (box !== this.root && !box.isGroup)
      this.onPick(box.name);
  }

  zoom(box) {
    const {rows, top} = layOut(box);
    Object.assign(this, {zoomed: box, rows, pixels: this.host.clientWidth});
    const sheet = element("div");
    sheet.style.height = `${rows.length * ROW_HEIGHT}px`;
    rows.forEach((row, depth) => row.forEach((place, index) => {
      Object.assign(place, {depth, index});
      sheet.append(place.element = this.draw(place, depth < top));
    }));
    this.host.replaceChildren(sheet);
    this.host.scrollTop = 0;
    // It never shrinks, so that a zoom does not move the rest of the page.
    this.host.style.minHeight = `${this.host.offsetHeight}px`;
    byId("reset").disabled = box === this.root;
    this.select(rows[top][0]);
  }

  classOf(box) {
    if (box === this.root)
      return "whole";
    if (box.isGroup)
      return this.isSearching && box.children.some(child => child.leadsToMatch) ? "group match" : "group";
    if (this.isSearching)
      return box.name.matches ? "match" : "unmatched";
    return box.isInlined ? "inlined" : "called";
  }

  draw({box, left, width, depth, index}, isAbove) {
    const room = width * this.pixels / CHARACTER_WIDTH - 1;
    const drawn = element("div", {
      id: `box-${depth}-${index}`, className: `box ${this.classOf(box)}${isAbove ? " above" : ""}`,
      role: "treeitem", ariaLevel: depth + 1,
      onclick: () => this.pick(box),
      onmouseenter: () => {
        drawn.title = box.name.tooltip;
        this.describe(box);
      },
    }, room >= MIN_LABEL_LENGTH ? shortened(box.name.text, room) : "");
    drawn.style.cssText = `left: ${100 * left}%; width: ${100 * width}%; top: ${depth * ROW_HEIGHT}px;
                           --shade: ${shadeOf(box.name.text)}`;
    return drawn;
  }

  describe(box) {
    const own = box.children.length && box.own ? `, of which ${withCommas(box.own)} in itself` : "";
    const figures = `${percentText(this.shareOf(box.weight))} · ${withCommas(box.count)} ` +
      `${this.profile.unit}${own}${box.isInlined ? " · inlined" : ""}`;
    byId("graph-detail").replaceChildren(span("name", box.name.text), span("quiet", figures));
    return `${box.name.text}, ${figures}`;
  }

  select(place) {
    this.selected?.element.removeAttribute("aria-selected");
    this.selected = place;
    Object.assign(place.element, {ariaSelected: true, ariaLabel: this.describe(place.box)});
    this.host.setAttribute("aria-activedescendant", place.element.id);
  }

  press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey)
      return;
    const {box, depth, index, above} = this.selected;
    const moves = {
      ArrowUp: above,
      ArrowDown: this.rows[depth + 1]?.find(place => place.above === this.selected),
      ArrowLeft: this.rows[depth][index - 1],
      ArrowRight: this.rows[depth][index + 1],
    };
    if (event.key in moves)
      this.select(moves[event.key] ?? this.selected);
    else if (event.key === "Enter" || event.key === " ")
      this.pick(box);
    else if (event.key === "Escape")
      this.zoom(this.root);
    else
      return;
    event.preventDefault();
    this.selected.element.scrollIntoView({block: "nearest"});
  }
}
