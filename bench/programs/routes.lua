-- Work that ledger.lua does not train for: shortest paths with a heap, closures and a coroutine.
local SIDE = 150

local function heap(less)
    local items, size = {}, 0
    local function push(item)
        size = size + 1
        local at = size
        while at > 1 and less(item, items[at // 2]) do items[at], at = items[at // 2], at // 2 end
        items[at] = item
    end
    local function pop()
        if size == 0 then return nil end
        local top, last, at = items[1], items[size], 1
        size = size - 1
        while 2 * at <= size do
            local child = 2 * at
            if child < size and less(items[child + 1], items[child]) then child = child + 1 end
            if not less(items[child], last) then break end
            items[at], at = items[child], child
        end
        items[at] = last
        return top
    end
    return push, pop
end

local function nearest_first(start)
    local push, pop = heap(function(a, b) return a.cost < b.cost end)
    local seen = {}
    push({cell = start, cost = 0})
    for step in pop do
        if not seen[step.cell] then
            seen[step.cell] = true
            coroutine.yield(step.cost)
            for _, offset in ipairs({1, -1, SIDE, -SIDE}) do
                local cell = (step.cell + offset) % (SIDE * SIDE)
                if not seen[cell] then
                    push({cell = cell, cost = step.cost + (cell * 2654435761 >> 9 & 15) + 1})
                end
            end
        end
    end
end

local total = 0
for start = 1, 2 do
    for cost in coroutine.wrap(function() nearest_first(start * 4001) end) do
        total = total + cost
    end
end
print(total)
