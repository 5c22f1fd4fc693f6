// Work that library.js does not train for: scanning, parsing and walking trees.
function parse(text) {
    var at = 0;

    function atom() {
        var first = text.charAt(at++);
        if (first === "(") {
            var inner = chain("+-", product);
            at++;
            return inner;
        }
        return first >= "a" ? {kind: "name", name: first} : {kind: "number", value: +first};
    }

    function chain(operators, operand) {
        var left = operand();
        while (at < text.length && operators.indexOf(text.charAt(at)) >= 0)
            left = {kind: text.charAt(at++), left: left, right: operand()};
        return left;
    }

    function product() {
        return chain("*%", atom);
    }

    return chain("+-", product);
}

function evaluate(node, names) {
    switch (node.kind) {
    case "number": return node.value;
    case "name": return names[node.name];
    case "+": return evaluate(node.left, names) + evaluate(node.right, names);
    case "-": return evaluate(node.left, names) - evaluate(node.right, names);
    case "*": return evaluate(node.left, names) * evaluate(node.right, names);
    default: return evaluate(node.left, names) % (Math.abs(evaluate(node.right, names)) + 1);
    }
}

function formula(seed, depth) {
    if (depth === 0)
        return "xy3z7x2y".charAt(seed % 8);
    return "(" + formula(seed * 31 % 1009, depth - 1) + "+-*%".charAt(seed % 4) +
        formula((seed * 17 + 5) % 1009, depth - 1) + ")";
}

var total = 0;
for (var seed = 1; seed <= 700; seed++) {
    var tree = parse(formula(seed, 5));
    for (var x = 0; x < 6; x++)
        total += evaluate(tree, {x: x, y: seed % 9, z: 0.5}) % 1000;
}
print(total);
