-- Posts one file again and again. The last line has the median and 99th percentile in ms, the rate, and the failures.

function init(args)
  wrk.method = "POST"
  wrk.body = assert(io.open(args[1], "rb")):read("*a")
end

function done(summary, latency)
  local failures = 0
  for _, count in pairs(summary.errors) do failures = failures + count end
  local rate = summary.requests * 1e6 / summary.duration
  print(string.format("%f %f %f %d", latency:percentile(50) / 1e3, latency:percentile(99) / 1e3, rate, failures))
end
