// Like workload.js, in pieces small enough for the fixed stack of MuJS.
function Book(id) {
    this.id = id;
    this.title = "volume " + (id * 7919 % 503).toString(36) + " of series-" + id % 17;
    this.loans = [id % 5, id % 11, id % 23];
}

Book.prototype.demand = function () {
    return this.loans.reduce(function (sum, days) { return sum + days * 1.5; }, 0);
};

function fib(n) {
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

var total = 0;
for (var round = 0; round < 300; round++) {
    var shelf = [], index = {};
    for (var i = 0; i < 100; i++)
        shelf.push(new Book(round * 100 + i));
    shelf.sort(function (a, b) { return a.demand() - b.demand() || a.id - b.id; });
    JSON.parse(JSON.stringify(shelf)).forEach(function (book) {
        book.title.replace(/series-(\d+)/, "s$1").split(" ").forEach(function (word) {
            index[word.toUpperCase()] = (index[word.toUpperCase()] || 0) + 1;
        });
    });
    for (var word in index)
        total += word.charCodeAt(0) * index[word];
    total += fib(16);
}
print(total);
