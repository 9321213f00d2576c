-- KEYS: none
-- ARGV: prefix, (trial, the queue that it belongs in or '')...
--
-- Gives the trials that are held. One that waits in another queue than its own is not.
-- @include bullmq

local held = {}
for index = 2, #ARGV, 2 do
  local trial, queue = ARGV[index], ARGV[index + 1]
  local job, finished = unpack(call('HMGET', db .. 'trial:' .. trial, 'job', 'finished'))
  if finished or (job and jobExists(job) and (queue == '' or queue == queueAndIdOf(job) or holderOf(job))) then
    table.insert(held, trial)
  end
end
return held
