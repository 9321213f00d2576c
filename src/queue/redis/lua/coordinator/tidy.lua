-- KEYS: none
-- ARGV: prefix, coordinator, queue...
--
-- The last coordinator of a database to leave removes whatever no trial needs. Gives 1 if nothing is left.
-- @include inputs
-- @include bullmq

call('HDEL', db .. 'readers', ARGV[2])
for _, reader in ipairs(call('HKEYS', db .. 'readers')) do
  if isAlive(reader) then return end
end
call('DEL', db .. 'readers')
for _, trial in ipairs(call('SMEMBERS', db .. 'held')) do
  local job, finished = unpack(call('HMGET', db .. 'trial:' .. trial, 'job', 'finished'))
  -- Its coordinator ended between making room for it and adding its job.
  if job and not finished and not jobExists(job) then
    retire(trial)
    call('DEL', db .. 'trial:' .. trial)
    call('SREM', db .. 'held', trial)
  end
end
freeUnusedInputs()
if call('EXISTS', db .. 'held') == 1 then return end
local queues = call('SMEMBERS', db .. 'queues')
for index = 3, #ARGV do table.insert(queues, ARGV[index]) end
for _, queue in ipairs(queues) do
  deleteQueue(queue)
  -- A queue's name begins with its protocol, and a detached sweep may have outlasted an upgrade.
  call('HDEL', 'sweep:' .. string.match(queue, '%d+') .. ':queues', queue)
end
if #queues > 0 then call('PUBLISH', NEWS, 'queues') end
call('UNLINK', db .. 'events', db .. 'state', db .. 'queues', db .. 'uses', db .. 'stores')
return 1
