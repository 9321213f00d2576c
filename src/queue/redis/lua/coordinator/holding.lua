-- KEYS: none
-- ARGV: prefix, (trial, the key of its resources or "any")...
--
-- Gives the trials that are held. One that waits for other resources, or for an earlier version's workers, is not.
-- @include bullmq

local held = {}
for index = 2, #ARGV, 2 do
  local trial, wanted = ARGV[index], ARGV[index + 1]
  local job, finished, needs = unpack(call('HMGET', db .. 'trial:' .. trial, 'job', 'finished', 'needs'))
  if finished or (job and jobExists(job) and (wanted == 'any' or wanted == needs or holderOf(job))) then
    table.insert(held, trial)
  end
end
return held
