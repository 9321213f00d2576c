-- KEYS: none
-- ARGV: '', most retries
--
-- Gives the time and, for each queue: its name and entry, how many jobs wait, run and are set aside as retries, and
-- some of those retries.
-- @include bullmq

local entries, queues = call('HGETALL', QUEUES), {}
for index = 1, #entries, 2 do
  local name = entries[index]
  local waiting, running = countJobs(name)
  local retries = call('HRANDFIELD', RETRIES .. name, ARGV[2], 'WITHVALUES')
  table.insert(queues, {name, entries[index + 1], waiting, running, call('HLEN', RETRIES .. name), retries})
end
return {now(), queues}
