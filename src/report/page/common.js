// Building elements and formatting figures. Text only ever enters the page as text nodes.
"use strict";

const byId = id => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const span = (className, ...children) => element("span", {className}, ...children);

function sized(made, percent) {
  made.style.width = `${percent}%`;
  return made;
}

// Takes a number or, for one too large to be exact, a string.
const withCommas = count => BigInt(count).toLocaleString("en-US");

const counted = (count, noun) => `${withCommas(count)} ${noun}${count === 1 ? "" : "s"}`;

function percentText(share) {
  return share > 0 && share < 0.005 ? "<0.01%" : `${share.toFixed(2)}%`;
}

const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);
