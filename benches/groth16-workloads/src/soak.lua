-- Arguments: how many requests each thread sends, then pairs of a path and a file, which it sends in turn.
-- A thread has one connection, so each answer belongs to its last request. It logs the case, the status and the body.

local threads, cases, log, goal = 0, {}, {}, nil

function setup(thread)
  thread:set("id", threads)
  threads = threads + 1
end

function init(args)
  goal = tonumber(args[1])
  for i = 2, #args, 2 do
    local file = assert(io.open(args[i + 1], "rb"))
    table.insert(cases, wrk.format("POST", args[i], nil, file:read("*a")))
    -- wrk never uses a socket whose descriptor is much above its count of connections.
    file:close()
  end
end

local function case() return (id * goal + #log) % #cases end

function request() return cases[case() + 1] end

function response(status, _, body)
  table.insert(log, case() .. " " .. status .. " " .. body:gsub("\n", "") .. "\n")
  if #log == goal then
    local file = assert(io.open("soak/" .. id .. ".partial", "w"))
    file:write(table.concat(log))
    file:close()
    os.rename("soak/" .. id .. ".partial", "soak/" .. id .. ".log")
    wrk.thread:stop()
  end
end
