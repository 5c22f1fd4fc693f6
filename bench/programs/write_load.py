#!/usr/bin/python3
"""write_load.py NAME PATH: writes one of the loads below, the same every time."""
import json
import random
import sys
from typing import Callable, Iterator

chance = random.Random(1)
WORDS = ["".join(chance.choices("eeeettaaooiinnsshrdlcumwfgypb", k=chance.randint(2, 9)))
         for _ in range(4096)]


def word() -> str:
    """A few are common, and most are rare."""
    return WORDS[int(len(WORDS) ** chance.random()) - 1]


def phrase(length: int, markup: tuple[str, ...] = ("{}",)) -> str:
    return " ".join(chance.choice(markup).format(word()) if chance.random() < 0.3 else word()
                    for _ in range(length))


def manual() -> Iterator[str]:
    markup = "*{}*", "**{}**", "`{}`", "[{0}](/{0}.html)", "{},", "{} &amp;", "<b>{}</b>"
    for _ in range(5000):
        yield f"## {phrase(4)}\n\n"
        for start in chance.choices(("", "", "> ", "- ", "1. ", "    "), k=4):
            yield from (f"{start}{phrase(11, markup)}\n" for _ in range(chance.randint(1, 5)))
            yield "\n"
        yield f"```c\nif ({word()} < {word()})\n\treturn \"{phrase(3)}\";\n```\n\n"


def tracker() -> Iterator[str]:
    markup = "~~{}~~", "_{}_", "`{}`", "[{}][home]", "{}[^note]", '"{}"', "![{0}]({0}.png)"
    yield "[home]: /index.html\n\n[^note]: See the minutes.\n\n"
    for _ in range(11000):
        yield f"{phrase(3)}\n---\n\n| task | owner | state |\n|:--|--:|---|\n"
        for _ in range(chance.randint(2, 6)):
            yield f"| {phrase(5, markup)} | {word()} | {phrase(2, markup)} |\n"
        yield "\n"
        for depth in range(chance.randint(2, 7)):
            yield f"{'  ' * (depth % 3)}* [{chance.choice(' x')}] {phrase(8, markup)}\n"
        yield "\n"


def events() -> Iterator[str]:
    for serial in range(2400):
        yield json.dumps({"time": 1700000000 + serial * 7, "path": f"/{word()}/{word()}",
                          "status": chance.choice((200, 200, 200, 304, 404)), "user": word(),
                          "bytes": chance.randrange(90000), "query": phrase(5)}) + "\n"


def requests(*commands: tuple[object, ...]) -> Iterator[str]:
    for command in commands:
        yield f"*{len(command)}\r\n"
        yield from (f"${len(str(part))}\r\n{part}\r\n" for part in command)


def shop() -> Iterator[str]:
    """For Redis: a cache, baskets, a queue and best sellers."""
    sell = "redis.call('hincrby', KEYS[1], ARGV[1], 1) return redis.call('hlen', KEYS[1])"
    for _ in range(35000):
        user, item = chance.randrange(5000), word()
        yield from requests(
            ("set", f"page:{user}", phrase(6)), ("get", f"page:{chance.randrange(9000)}"),
            ("incr", f"views:{item}"), ("hset", f"basket:{user}", item, user % 5),
            ("hgetall", f"basket:{user}"), ("sadd", f"seen:{user % 300}", item),
            ("lpush", "jobs", item), ("rpop", "jobs"), ("zadd", "prices", user, item),
            ("zrange", "prices", user % 900, user % 900 + 5), ("eval", sell, 1, "sold", item))


def game() -> Iterator[str]:
    """For Redis: league tables, a rate limit and a feed."""
    limit = ("local n = redis.call('incrby', KEYS[1], ARGV[1]) "
             "if n > 500 then redis.call('del', KEYS[1]) end return n")
    for _ in range(14000):
        player, league = word(), f"league:{chance.randrange(40)}"
        points = chance.randrange(100)
        yield from requests(
            ("zincrby", league, points, player), ("zrevrank", league, player),
            ("zrevrangebyscore", league, points * 9, 0, "limit", 0, 10),
            ("eval", limit, 1, f"rate:{player}", points), ("mget", f"rate:{player}", "rate:all"),
            ("rpush", f"feed:{league}", phrase(4)), ("ltrim", f"feed:{league}", -50, -1),
            ("hmget", f"player:{player}", "name", "level"))


def manifest() -> Iterator[str]:
    """For ninja."""
    yield "rule cc\n  command = cc $flags -c $in -o $out\nrule ar\n  command = ar rcs $out $in\n"
    for library in range(400):
        folder = f"{word()}/{word()}{library}"
        objects = [f"obj/{folder}/{word()}{number}.o" for number in range(chance.randint(20, 90))]
        for each in objects:
            headers = " ".join(f"../src/{word()}/./{word()}.h" for _ in range(chance.randint(2, 9)))
            yield f"build {each}: cc ../src/{each[4:-2]}.c | {headers}\n"
            yield f"  flags = -I../src/{folder} -D{word().upper()}=$root {phrase(5, ('-f{}',))}\n"
        yield f"build lib{library}.a: ar {' '.join(objects)}\n"
    yield f"build all: phony {' '.join(f'lib{library}.a' for library in range(400))}\n"


LOADS: dict[str, Callable[[], Iterator[str]]] = {
    "manual.md": manual, "tracker.md": tracker, "events.json": events, "shop.resp": shop,
    "game.resp": game, "build.ninja": manifest}

if __name__ == "__main__":
    with open(sys.argv[2], "w") as output:
        output.writelines(LOADS[sys.argv[1]]())
