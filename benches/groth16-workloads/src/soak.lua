-- Arguments: how many requests each thread sends, then pairs of a path and a file, which it sends in turn.
-- A thread has one connection, so each answer belongs to its last request. It logs the case, the status and the body.

local threads, cases, answered, goal, log = 0, {}, 0

function setup(thread)
  thread:set("id", threads)
  threads = threads + 1
end

function init(args)
  goal = tonumber(args[1])
  for i = 2, #args, 2 do
    table.insert(cases, wrk.format("POST", args[i], nil, assert(io.open(args[i + 1], "rb")):read("*a")))
  end
  log = assert(io.open("soak/" .. id .. ".partial", "w"))
end

local function case() return (id * goal + answered) % #cases end

function request() return cases[case() + 1] end

function response(status, _, body)
  log:write(case(), " ", status, " ", (body:gsub("\n", "")), "\n")
  answered = answered + 1
  if answered == goal then
    log:close()
    os.rename("soak/" .. id .. ".partial", "soak/" .. id .. ".log")
    wrk.thread:stop()
  end
end
