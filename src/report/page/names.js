// Long names in little room.
"use strict";

// In characters, without arguments. A phone's line holds a short name.
const MAX_PLAIN_NAME = 60, SHORT_NAME = 40;

const startOfArguments = text => text.search(/(?<=[\w>])\(|$/);

// A name within `room` characters, if that can be had by leaving out its arguments, its file or
// package, and its outer scopes.
function shortened(text, room) {
  if (text.length <= room)
    return text;
  let depth = 0, bare = "";
  // Rust's <Type<T> as Trait>::method is Type's.
  const unwrapped = text.replace(/^<(?:&(?:mut )?)?([\w:]+)/, "$1<").replace(/\.\(\*(\w+)\)\./, ".$1.").replace(/\):[\w.$[\]]+$/, ")");
  for (const part of unwrapped.split(/(operator(?:\(\)|\[]|[<>=-]+)|<(?:cl)?init>|->|[<>()[\]])/)) {
    if (/^[<([]$/.test(part))
      depth++;
    else if (/^[>)\]]$/.test(part))
      depth--;
    else if (depth === 0)
      bare += part;
  }
  // BOLT puts a local function's file and number after its name.
  bare = bare.replace(/(\/[^/]*)?\/\d+$/, "").replace(/^.*[;/](?=[a-z_])/i, "")
    .replace(/^::|::$| const$/g, "").replaceAll("::::", "::");
  // What is left before a space is a template's return type.
  bare = bare.trim().replace(/^(?:(?!operator)[^ {])+ (?:(?!operator)[^ {]* )*(?=[\w:~])/, "");
  // The last scope stays before a suffix such as .cold, .func1 or .llvm.123.
  const scope = /^.*?(::|\.(?!(cold|part|isra|constprop|llvm|__uniq|func\d+|\d+)\b))/;
  while (bare.length > room && scope.test(bare))
    bare = bare.replace(scope, "");
  return bare.trim() || text;
}

// The whole name, which breaks into lines between its parts where it can.
function wholeName(text) {
  const breakable = part => part.split(/(?<=::|[<(/])|(?<=\w\.)(?=\D)/)
    .flatMap((piece, index) => index ? [element("wbr"), piece] : [piece]);
  const at = startOfArguments(text);
  return span("name", ...breakable(text.slice(0, at)), element("wbr"),
              span("arguments", ...breakable(text.slice(at))));
}

// A long name starts with return types and scopes that many share, so the telling part goes first.
function legibleName(text) {
  const short = startOfArguments(text) > MAX_PLAIN_NAME ? shortened(text, SHORT_NAME) : text;
  return short === text ? [wholeName(text)] : [span("short", short), wholeName(text)];
}
