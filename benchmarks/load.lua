-- Sends the calls in a file in turn, and counts the answers that are not 200 or lack what they must hold.
-- A line of the file is a body, then the texts that its answer must hold, with tabs between.
-- wrk does not say which request an answer belongs to, so each thread must have one connection only.

local threads = {}

function setup(thread)
  table.insert(threads, thread)
  thread:set("position", #threads * 61) -- each thread starts at another row
end

local calls = {}

function init(args)
  wrong = 0
  for line in io.lines(args[1]) do
    local fields = {}
    for field in line:gmatch("[^\t]+") do table.insert(fields, field) end
    local body = table.remove(fields, 1)
    local request = wrk.format("POST", nil, { ["Content-Type"] = "application/json" }, body)
    table.insert(calls, { request = request, expected = fields })
  end
end

function request()
  position = position % #calls + 1
  return calls[position].request
end

function response(status, _, body)
  local right = status == 200
  for _, text in ipairs(calls[position].expected) do
    right = right and body:find(text, 1, true)
  end
  if not right then wrong = wrong + 1 end
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.timeout
  for _, thread in ipairs(threads) do failed = failed + thread:get("wrong") end
  print(string.format('{"requests": %d, "failed": %d, "seconds": %f, "p99_ms": %f}',
    summary.requests, failed, summary.duration / 1e6, latency:percentile(99) / 1e3))
end
