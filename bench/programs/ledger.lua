-- A little of everything that an interpreter does: methods, tables, strings, patterns and sorting.
local Account = {}
Account.__index = Account

function Account.new(id)
    return setmetatable({name = ("account-%04d"):format(id), balance = 0, entries = {}}, Account)
end

function Account:post(amount, note)
    self.balance = self.balance + amount
    self.entries[#self.entries + 1] = {amount = amount, note = note}
end

local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end

local total = 0
for round = 1, 50 do
    local accounts, lines, words = {}, {}, {}
    for id = 1, 200 do accounts[id] = Account.new(id) end
    for i = 1, 5000 do
        accounts[i * 7919 % 200 + 1]:post((i * round % 997 - 400) / 4, "order " .. i % 311)
    end
    table.sort(accounts, function(a, b) return a.balance > b.balance end)
    for _, account in ipairs(accounts) do
        for _, entry in ipairs(account.entries) do
            lines[#lines + 1] = account.name .. ";" .. entry.note .. ";" .. entry.amount // 1
        end
    end
    for word in table.concat(lines, "\n"):gsub("order", "sale"):gmatch("[%w-]+") do
        words[word] = (words[word] or 0) + 1
    end
    for word, count in pairs(words) do total = total + #word:upper() * count end
    total = total + fib(24)
end
print(total)
