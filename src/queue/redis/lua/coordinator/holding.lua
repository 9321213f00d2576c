-- KEYS: none
-- ARGV: prefix, trial...

local held = {}
for index = 2, #ARGV do
  local job, finished = unpack(call('HMGET', db .. 'trial:' .. ARGV[index], 'job', 'finished'))
  if finished or (job and call('EXISTS', job) == 1) then table.insert(held, ARGV[index]) end
end
return held
